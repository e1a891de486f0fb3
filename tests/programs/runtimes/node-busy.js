// Warms up one kind of work, prints a line, waits until its input is closed, and works for ever:
// node --allow-natives-syntax --expose-gc node-busy.js WORK
const fs = require('fs');

const WARM_ROUNDS = { deopt: 4, churn: 4 };
const byte = Buffer.alloc(1);

function wait() {
  fs.writeSync(1, 'ready\n');
  fs.readSync(0, byte);
}

class Point {
  constructor(x, y) {
    this.x = x;
    this.y = y;
  }
  get sum() {
    return this.x + this.y;
  }
}

function add(a, b, c = 0) {
  return a + b + c;
}

function* count(n) {
  while (n--) yield n;
}

const bound = add.bind(null, 1);
const proxy = new Proxy(add, { apply: (target, self, list) => target(...list) });
const old = [];

// Calls of every shape, through the builtins that shuffle arguments.
function calls(n) {
  const point = new Point(n & 7, 2);
  old[0] = point;
  let sum = point.sum + add(1, 2, 3, 4, 5) + add(1) + bound(2) + add.call(null, 1, 2);
  sum += add.apply(null, [1, 2]) + proxy(1, 2) + Reflect.construct(Point, [1, 2]).x;
  for (const item of count(2)) sum += item;
  switch (n & 7) {
    case 0: sum += [3, 1, 2].sort((a, b) => a - b)[0]; break;
    case 1: sum += [1, 2].map((item) => add(item, 1)).length; break;
    case 2: sum += new Map([[1, 2]]).get(1); break;
    case 3: sum += `${n}`.padStart(9).length; break;
    case 4: sum += Math.sin(n); break;
    case 5: sum += JSON.stringify({ toJSON: () => 1 }).length; break;
    default: sum += typeof sum === 'number';
  }
  return sum;
}

function wasmExports() {
  const sized = (...bytes) => [bytes.length, ...bytes];
  const text = (name) => sized(...Buffer.from(name));
  const section = (id, ...bytes) => [id, ...sized(...bytes)];
  const module = new WebAssembly.Module(Uint8Array.from([
    0, 0x61, 0x73, 0x6d, 1, 0, 0, 0,
    ...section(1, 1, 0x60, 1, 0x7f, 1, 0x7f),
    ...section(2, 1, ...text('js'), ...text('back'), 0, 0),
    ...section(3, 2, 0, 0),
    ...section(7, 1, ...text('outer'), 0, 2),
    // leaf(n) is n * n, and outer(n) is back(leaf(n)).
    ...section(10, 2, ...sized(0, 0x20, 0, 0x20, 0, 0x6c, 0x0b),
      ...sized(0, 0x20, 0, 0x10, 1, 0x10, 0, 0x0b)),
    ...section(0, ...text('name'), ...section(1, 2, 1, ...text('leaf'), 2, ...text('outer'))),
  ]));
  return new WebAssembly.Instance(module, { js: { back: (n) => add(n, 1) } }).exports;
}

const works = {
  calls: () => calls,

  regexp: () => (n) => /(a|b+)*c\d+$/.test(`abbabc${n & 7}`) + 'x,y'.replace(/,/g, () => n).length,

  wasm() {
    const { outer } = wasmExports();
    return (n) => outer(n & 7);
  },

  deopt() {
    function lazy(invalidates) {
      if (invalidates) %DeoptimizeFunction(victim);
      return 1;
    }
    function victim(invalidates) {
      return lazy(invalidates) + 1;
    }
    %NeverOptimizeFunction(lazy);
    return (n) => {
      const eager = new Function('value', `return value.x + ${n};`);
      for (const each of [victim, eager]) {
        %PrepareFunctionForOptimization(each);
        each(each === eager && { x: 1 });
        %OptimizeFunctionOnNextCall(each);
        each(each === eager && { x: 1 });
      }
      if (n === WARM_ROUNDS.deopt - 1) wait(); // So that a stepper skips the compiler.
      return eager({ y: 1, x: 2 }) + victim(true);
    };
  },

  throws: () => (n) => {
    try {
      [n].forEach((item) => { throw item; });
    } catch (thrown) {
      return thrown;
    }
  },

  // Scripts and code come and go, and the collector gives their addresses to others.
  churn: () => (n) => {
    const made = (0, eval)(`${'\n'.repeat(n % 5)}(function made${n % 1000}(next) {
      let sum = 0;
      for (let i = 0; i < 30000; i++) sum += next(i, 1);
      return sum;
    })`);
    if (n % 8 === 0) gc();
    return made(add);
  },
};

function main(name) {
  const work = works[name]();
  fs.readSync(fs.openSync('/dev/null'), byte);
  for (let n = 0; ; n = (n + 1) & 0xfffffff) {
    if (n === (WARM_ROUNDS[name] ?? 30000) && name !== 'deopt') wait();
    work(n);
  }
}
%NeverOptimizeFunction(main);

main(process.argv[2]);
