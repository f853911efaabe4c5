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
const end = Date.now() + Number(process.argv[2]) * 1000;
while (Date.now() < end) {
  weigh(JSON.parse(JSON.stringify(tree(9))), scorers);
}
