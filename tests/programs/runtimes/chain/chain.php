<?php
function inner($count) {
    $sum = 0;
    for ($i = 0; $i < $count; $i++) $sum = ($sum + 7) % 13;
    return $sum;
}

function middle($count) { return inner($count) + 1; }
function outer($count) { return middle($count) + 1; }

echo "ready\n";
outer(1 << 60);
