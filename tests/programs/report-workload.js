// Spends a while in inlined calls, a regular expression and native code, and then deoptimizes.
function mix(value) {
  for (let i = 0; i < 40; i++) value = (value * 31 + i) % 1000003; // in mix
  return value;
}
const calls = { count: 0 };
function weigh(point) {
  calls.count++; // After an effect, a deopt cannot resume in the caller.
  return mix(point.x); // in weigh
}
const pastAscii = "é😀,\\"; function total(points) {
  let sum = 0;
  for (let i = 0; i < points.length; i++) sum += weigh(points[i]); // in total
  return sum;
}
const names = { 'café, "x";\n\\n'(text) { return /(a|b)*é,/.test(text); } };

const points = Array.from({ length: 500 }, (_, x) => ({ x }));
const search = Object.values(names)[0];
function busy(work) {
  const begin = process.cpuUsage();
  while (process.cpuUsage(begin).user < 250000) for (let i = 0; i < 50; i++) work();
}

%PrepareFunctionForOptimization(mix);
%PrepareFunctionForOptimization(weigh);
%PrepareFunctionForOptimization(total);
total(points.slice(0, 2));
%OptimizeFunctionOnNextCall(total);
total(points);
const run = () => total(points);
%NeverOptimizeFunction(run);
busy(run);
busy(() => search("ab".repeat(100)));
busy(() => JSON.parse(JSON.stringify(points)));
%PrepareFunctionForOptimization(total);
%OptimizeFunctionOnNextCall(total);
total(points);
points[0] = { y: 0, x: 1 };
total(points);
