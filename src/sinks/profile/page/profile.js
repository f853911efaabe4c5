// The profile and its call tree. Nothing here touches the page.
//
// The data, which flame_page.c writes:
//   title    the names of the inputs
//   compares 1 if they are a before and an after, and else 0
//   events   [name, unit, samples]; one without samples is not shown
//   threads  [pid, tid, input, name]
//   labels   [name, module, kind, isInlined]
//   paths    for each: how many labels it shares with the last, how many follow, and those
//   entries  for each: how many paths on from the last, the event, the thread and the weight

/* exported Profile, Frame, formatWeight, formatShare, formatChange, shorten */
'use strict';

const ROOT_LABEL = {name: 'all', module: '', kind: 0, isInlined: false, index: -1};

class Profile {
  constructor(data) {
    this.compares = Boolean(data.compares);
    this.events = data.events.map(([name, unit, samples]) => ({name, unit, samples}));
    this.threads = data.threads.map(([pid, tid, input, name]) => ({pid, tid, input, name}));
    this.labels = data.labels.map(
      ([name, module, kind, isInlined], index) => ({name, module, kind, isInlined, index}));
    this.entries = data.entries;
    this.unpackPaths(data.paths);
  }

  // The labels of path P are steps[starts[P]] up to steps[starts[P + 1]].
  unpackPaths(packed) {
    const starts = [0];
    for (let at = 0; at < packed.length; at += 2 + packed[at + 1]) {
      starts.push(starts[starts.length - 1] + packed[at] + packed[at + 1]);
    }
    const steps = new Int32Array(starts[starts.length - 1]);
    for (let at = 0, path = 0; at < packed.length; at += 2 + packed[at + 1], path++) {
      const shared = packed[at];
      if (shared) steps.copyWithin(starts[path], starts[path - 1], starts[path - 1] + shared);
      for (let i = 0; i < packed[at + 1]; i++) steps[starts[path] + shared + i] = packed[at + 2 + i];
    }
    this.starts = Int32Array.from(starts);
    this.steps = steps;
  }

  eachEntry(event, visit) {
    const entries = this.entries;
    for (let at = 0, path = 0; at < entries.length; at += 4) {
      path += entries[at];
      if (entries[at + 1] === event) visit(path, entries[at + 2], entries[at + 3]);
    }
  }

  threadWeights(event) {
    const weights = new Float64Array(this.threads.length);
    this.eachEntry(event, (path, thread, weight) => { weights[thread] += weight; });
    return weights;
  }

  // Weighs the paths by one event, in the threads that `wanted` accepts. A weight is a pair:
  // before and after, or the weight and 0 when nothing is compared.
  select(event, wanted) {
    const count = this.starts.length - 1;
    const sides = this.threads.map(thread => wanted(thread) ? Math.max(thread.input, 0) : -1);
    this.weights = [new Float64Array(count), new Float64Array(count)];
    this.total = [0, 0];
    this.eachEntry(event, (path, thread, weight) => {
      if (sides[thread] < 0) return;
      this.weights[sides[thread]][path] += weight;
      this.total[sides[thread]] += weight;
    });
    this.selected = [];
    for (let path = 0; path < count; path++) {
      if (this.weights[0][path] || this.weights[1][path]) this.selected.push(path);
    }
  }

  addWeight(sum, path) {
    sum[0] += this.weights[0][path];
    sum[1] += this.weights[1][path];
  }

  tree(reversed) {
    const root = new Frame({profile: this, reversed}, null, ROOT_LABEL);
    root.paths = this.selected;
    root.weight = this.total;
    return root;
  }

  // Self and total weight for each function. Recursion counts once.
  functions() {
    const rows = this.labels.map(label => ({label, self: [0, 0], total: [0, 0]}));
    const countedIn = new Int32Array(rows.length).fill(-1);
    for (const path of this.selected) {
      const end = this.starts[path + 1];
      this.addWeight(rows[this.steps[end - 1]].self, path);
      for (let at = this.starts[path]; at < end; at++) {
        const label = this.steps[at];
        if (countedIn[label] !== path) this.addWeight(rows[label].total, path);
        countedIn[label] = path;
      }
    }
    return rows.filter((row, index) => countedIn[index] >= 0 && row.label.module);
  }

  // The weight of the paths that have any of the marked labels.
  markedWeight(marked) {
    const sum = [0, 0];
    for (const path of this.selected) {
      let at = this.starts[path];
      while (at < this.starts[path + 1] && !marked[this.steps[at]]) at++;
      if (at < this.starts[path + 1]) this.addWeight(sum, path);
    }
    return sum;
  }
}

// A node of the call tree. It is split into children only when they are asked for, so the work
// follows what is drawn and not the size of the profile.
class Frame {
  constructor(tree, parent, label) {
    this.tree = tree;
    this.parent = parent;
    this.label = label;
    this.level = parent ? parent.level + 1 : 0;
    this.weight = [0, 0];
    this.paths = [];
    this.split = null;
  }

  get children() {
    if (!this.split) this.split = this.splitPaths();
    return this.split;
  }

  // What is left of the weight after the children have theirs.
  get self() {
    return this.weight.map((weight, side) => Math.max(
      this.children.reduce((left, child) => left - child.weight[side], weight), 0));
  }

  splitPaths() {
    const {profile, reversed} = this.tree;
    const byLabel = new Map();
    for (const path of this.paths) {
      const start = profile.starts[path];
      const end = profile.starts[path + 1];
      if (this.level >= end - start) continue;
      const label = profile.steps[reversed ? end - 1 - this.level : start + this.level];
      let child = byLabel.get(label);
      if (!child) byLabel.set(label, child = new Frame(this.tree, this, profile.labels[label]));
      child.paths.push(path);
      profile.addWeight(child.weight, path);
    }
    this.paths = null;
    // By both sides together, so that a frame keeps its place when the widths change sides.
    const size = frame => frame.weight[0] + frame.weight[1];
    return [...byLabel.values()].sort((a, b) => size(b) - size(a) || a.label.index - b.label.index);
  }
}

const namesWithoutArguments = new Map();

function withoutTemplateArguments(name) {
  if (!namesWithoutArguments.has(name)) {
    let text = name.slice(0, 4096);
    for (let last = null; text !== last;) {
      last = text;
      text = text.replace(/([\w:] ?)<[^<>]*>/g, '$1‹…›');
    }
    namesWithoutArguments.set(name, text);
  }
  return namesWithoutArguments.get(name);
}

// Fits a name into `room` characters. Template arguments go first, and then the outer scopes.
function shorten(name, room) {
  if (name.length <= room) return name;
  let text = withoutTemplateArguments(name);
  while (text.length > room && /^[^ ]+?::./.test(text)) text = text.slice(text.indexOf('::') + 2);
  if (text.length <= room) return text;
  return `${text.slice(0, room - 1).replace(/[\ud800-\udbff]$/, '')}…`; // no half characters
}

function formatWeight(weight, unit) {
  if (unit !== 'ns' || !weight) return weight.toLocaleString('en-US');
  const [scale, name] = [[1e9, 's'], [1e6, 'ms'], [1e3, 'µs'], [1, 'ns']].find(([n]) => weight >= n);
  const value = weight / scale;
  return `${value.toFixed(scale === 1 ? 0 : value < 10 ? 2 : 1)} ${name}`;
}

function formatShare(part, whole) {
  const percent = whole ? 100 * part / whole : 0;
  return `${percent.toFixed(percent && percent < 1 ? 2 : 1)}%`;
}

function formatChange([before, after], unit, withShare) {
  const sign = after > before ? '+' : after < before ? '−' : '';
  const change = Math.abs(after - before);
  const share = before ? ` (${sign}${formatShare(change, before)})` : after ? ' (new)' : '';
  return sign + formatWeight(change, unit) + (withShare ? share : '');
}
