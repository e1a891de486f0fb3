// Stops in a known stack, for a reader of its memory: node --allow-natives-syntax node-stops.js SCENARIO
// It prints V8's own view of that stack as a line of JSON, and waits until its input is closed.
const fs = require('fs');
const vm = require('vm');
const threads = require('worker_threads');

const byte = Buffer.alloc(1);
var armed = false;

function ownStack() {
  const holder = {};
  Error.stackTraceLimit = 100;
  Error.prepareStackTrace = (error, sites) => sites.filter((site) => !site.isAsync()).map((site) => ({
    name: site.getFunctionName(), file: site.getScriptNameOrSourceURL(),
    line: site.getLineNumber(), column: site.getColumnNumber(),
  }));
  Error.captureStackTrace(holder, stop);
  return holder.stack;
}

function stop() {
  if (!armed) return 0;
  fs.writeSync(1, JSON.stringify(ownStack()) + '\n');
  return fs.readSync(0, byte);
}
%NeverOptimizeFunction(stop);

// Runs the chain until V8 has seen enough to compile it, and then until it stops.
function warm(run, functions, compile) {
  for (const each of functions) %PrepareFunctionForOptimization(each);
  run();
  run();
  compile();
  run();
  armed = true;
  run();
}

function innermost(n) {
  return stop() + n;
}

function inlined(n) {
  const doubled = 2 * n;
  return innermost(doubled) + 1;
}

function callback(item) {
  return inlined(item) + 1;
}

function optimized(n) {
  [n].forEach(callback);
  return n;
}

function maglevCallee(n) {
  return stop() + n;
}

function maglev(n) {
  return 1 + maglevCallee(n);
}

function baseline(n) {
  const wide = [n, 70000, 300];
  for (let i = 0; i < 1; i++)
    n += 100000 + wide[i];
  return 300 + optimized(n);
}

// A module that imports stop(), and exports outer(), which calls it through an unnamed function.
function wasmModule() {
  const sized = (...bytes) => [bytes.length, ...bytes];
  const text = (name) => sized(...Buffer.from(name));
  const section = (id, ...bytes) => [id, ...sized(...bytes)];
  const callAndAdd = (callee) => sized(0, 0x10, callee, 0x41, 1, 0x6a, 0x0b);
  return new WebAssembly.Module(Uint8Array.from([
    0, 0x61, 0x73, 0x6d, 1, 0, 0, 0,
    ...section(1, 1, 0x60, 0, 1, 0x7f),
    ...section(2, 1, ...text('js'), ...text('stop'), 0, 0),
    ...section(3, 3, 0, 0, 0),
    ...section(7, 1, ...text('outer'), 0, 3),
    ...section(10, 3, ...callAndAdd(0), ...callAndAdd(1), ...callAndAdd(2)),
    ...section(0, ...text('name'), ...section(1, 2, 1, ...text('inner'), 3, ...text('outer'))),
  ]));
}

const scenarios = {
  tiers() {
    warm(() => baseline(1), [innermost, inlined, callback, optimized], () => {
      %OptimizeFunctionOnNextCall(optimized);
      %CompileBaseline(baseline);
    });
  },

  maglev() {
    warm(() => maglev(1), [maglevCallee, maglev], () => %OptimizeMaglevOnNextCall(maglev));
  },

  // The frame's return address has been replaced, since its code is no longer valid.
  invalidated() {
    function invalidate() {
      if (armed) %DeoptimizeFunction(victim);
      return stop();
    }
    function middle() {
      return 1 + invalidate();
    }
    function victim() {
      return 2 + middle();
    }
    %NeverOptimizeFunction(invalidate);
    warm(victim, [middle, victim], () => %OptimizeFunctionOnNextCall(victim));
  },

  // Optimized code calls one of node's native functions, which calls back.
  native() {
    const kill = process._kill;
    const self = { valueOf: () => (stop(), process.pid) };
    function direct() {
      return kill(self, 0) + 1;
    }
    warm(direct, [direct], () => %OptimizeFunctionOnNextCall(direct));
  },

  names() {
    const holder = { inner: {} };
    holder.inner.assigned = function () {
      return stop() + 1;
    };
    class Shape {
      field = this.größe;
      get größe() {
        return holder.inner.assigned() + 1;
      }
    }
    const locals = Array.from({ length: 80 }, (_, i) => `v${i}`);
    const source = `/* \u{1F600} */\r\n\r\u2028(function 名前(next) { let ${locals}; ` +
      `(() => [${locals}])(); return next() + 1; })`;
    const crowded = vm.runInThisContext(source, { filename: 'in memory.js', lineOffset: 10 });
    const evaluated = (0, eval)('(function evaluated(next) {\n return next() + 1; })\n' +
      '//# sourceURL=named-itself.js');
    armed = true;
    class Once {
      static made = crowded(() => evaluated(() => JSON.stringify({ toJSON: () => new Shape() })));
    }
  },

  // The script in the file that is named next, which is gone by then.
  script() {
    const source = fs.readFileSync(process.argv[3], 'utf8');
    fs.unlinkSync(process.argv[3]);
    armed = true;
    vm.runInThisContext(source, { filename: process.argv[3] })(stop);
  },

  // The addon that is named next calls back, and then waits.
  addon() {
    globalThis.calledBack = () => (process.argv[4] ? stop() : fs.writeSync(1, '[]\n'));
    armed = true;
    process.dlopen({ exports: {} }, process.argv[3]);
  },

  async module() {
    const source = 'async function resumed() {\n await 1; stopper(); }\nawait resumed();';
    globalThis.stopper = () => stop();
    armed = true;
    await import(`data:text/javascript,${encodeURIComponent(source)}`);
  },

  arguments() {
    function simple() {
      return others(new Map(), [1, 2, 3], simple, Symbol('key'), 'x'.repeat(100), 10n) + 1;
    }
    function others() {
      return stop() + 1;
    }
    armed = true;
    const whole = `a long enough text: ${process.argv[2]}, é\u{1F600}`;
    simple(-7, 0.1, 'say "hi"\n', whole, `from the middle of ${process.argv[2]}`.slice(5),
      undefined, null, true, 'one too many');
  },

  wasm() {
    const { outer } = new WebAssembly.Instance(wasmModule(), { js: { stop: () => stop() } }).exports;
    for (let i = 0; i < (process.argv[3] ?? 0); i++) outer();
    armed = true;
    outer();
  },

  worker() {
    new threads.Worker(__filename, { argv: ['tiers'] });
  },

  // A loop with no call, in a function that needs no frame.
  spinning() {
    const { spin } = new WebAssembly.Instance(new WebAssembly.Module(Uint8Array.from([
      0, 0x61, 0x73, 0x6d, 1, 0, 0, 0, 1, 4, 1, 0x60, 0, 0, 3, 2, 1, 0,
      7, 8, 1, 4, ...Buffer.from('spin'), 0, 0, 10, 9, 1, 7, 0, 3, 0x40, 0x0c, 0, 0x0b, 0x0b,
    ]))).exports;
    fs.writeSync(1, '[]\n');
    spin();
  },

  // This one prints no stack.
  exhausted() {
    const hoard = [];
    function leak() {
      hoard.push(new Array(10000).fill(hoard));
    }
    for (;;) leak();
  },
};

scenarios[process.argv[2]]();
