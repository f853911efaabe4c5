// JSON, regular expressions and recursion, in many functions for the JIT to compile.
"use strict";

function tree(depth) {
  return depth ? { name: `n${depth}`, children: [tree(depth - 1), tree(depth - 1)] } : {};
}

function weigh(node, scorers) {
  const own = scorers.reduce((sum, score) => sum + score(node.name || ""), 0);
  return (node.children || []).reduce((sum, child) => sum + weigh(child, scorers), own);
}

const scorers = Array.from({ length: 40 }, (_, i) => {
  const pattern = new RegExp(`n${i % 10}+`);
  return (name) => name.replace(pattern, "x").length;
});
const microseconds = Number(process.argv[2]) * 1e6;
while (process.cpuUsage().user < microseconds) {
  weigh(JSON.parse(JSON.stringify(tree(9))), scorers);
}
