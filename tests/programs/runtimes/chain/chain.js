// For V8 and JavaScriptCore. Run it with inlining turned off.
function inner(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum = (sum + (i & 255) * 7) % 13; // in inner
  return sum;
}

function middle(count) {
  return inner(count) + 1; // in middle
}

function outer(count) {
  return middle(count) + 1; // in outer
}

for (let i = 0; i < 100000; i++)
  outer(20);
console.log('ready');
for (;;)
  outer(1e9);
