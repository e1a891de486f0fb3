// Stops in a known stack: interpreted code, a builtin, optimized code with inlined calls, Wasm.
// Run it with --allow-natives-syntax. It says "ready", and then waits for good.
'use strict';
const fs = require('fs');

function wait() {
  fs.writeSync(1, 'ready\n');
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
}

function leaf(really) {
  if (really)
    wait(); // in leaf
  return 1;
}

// (module (import "js" "leaf" (func (param i32) (result i32)))
//   (func $bridge (export "bridge") (param i32) (result i32)
//     (i32.add (call 0 (local.get 0)) (i32.const 1))))
const text = (word) => [word.length, ...Buffer.from(word)];
const section = (id, ...bytes) => [id, bytes.length, ...bytes];
const wasm = new WebAssembly.Module(new Uint8Array([
  0, ...Buffer.from('asm'), 1, 0, 0, 0,
  ...section(1, 1, 0x60, 1, 0x7f, 1, 0x7f),
  ...section(2, 1, ...text('js'), ...text('leaf'), 0, 0),
  ...section(3, 1, 0),
  ...section(7, 1, ...text('bridge'), 0, 1),
  ...section(10, 1, 9, 0, 0x20, 0, 0x10, 0, 0x41, 1, 0x6a, 0x0b),
  ...section(0, ...text('name'), ...section(1, 1, 1, ...text('bridge'))),
]));
const { bridge } = new WebAssembly.Instance(wasm, { js: { leaf } }).exports;

function viaWasm(really) {
  return bridge(really) + 1; // in viaWasm
}

function inner(really) {
  const one = viaWasm(really); // in inner
  return one + 1;
}

function middle(really) {
  const two = inner(really); // in middle
  return two + 1;
}

function hot(really) {
  const three = middle(really); // in hot
  return three + 1;
}

// The addition goes through a builtin, of which node 20 calls a second copy.
function baseline(object) {
  const four = object + 1; // in baseline
  return four + 1;
}

function interpreted() {
  [{ valueOf() { return hot(1); } }].forEach(baseline);
}

%NeverOptimizeFunction(viaWasm);
for (const each of [inner, middle, hot])
  %PrepareFunctionForOptimization(each);
hot(0);
%CompileBaseline(hot);
hot(0);
%OptimizeFunctionOnNextCall(hot);
hot(0);
%CompileBaseline(baseline);
interpreted();
