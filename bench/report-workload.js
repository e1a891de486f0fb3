// A mixed load for bench/report.py: many small functions, recursion, strings and native calls.
// It runs for the number of seconds in its argument.
const operators = ["+", "-", "^", "|"];
const steps = Array.from({ length: 300 }, (_, i) => new Function("next", `
  return function step${i}(value, depth) {
    for (let k = 0; k < ${20 + i}; k++) value = (value * 31 ${operators[i % 4]} k) % 1000003;
    return depth ? next(value, depth - 1) + 1 : value;
  };`)((value, depth) => steps[(i * 7 + (value & 1)) % steps.length](value, depth)));

const records = Array.from({ length: 200 }, (_, id) => ({ id, name: `record ${id}` }));

function round(seed) {
  for (let i = 0; i < 40; i++) steps[i](seed + i, 6);
  const text = JSON.stringify(records);
  JSON.parse(text).sort((a, b) => (a.name < b.name ? -1 : 1));
  return text.replace(/record (\d+)/g, "$1").length;
}

for (let seed = 0; process.uptime() < Number(process.argv[2]); seed++) round(seed);
