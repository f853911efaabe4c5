// Ties the controls, the graph and the table together.

/* global Profile, Graph, FunctionTable, addElement, kindColour, changeColour */
/* global formatWeight, formatShare, formatChange, shorten */
'use strict';

const MOST_CHOICES = 500; // of processes and of threads; the heaviest are listed

const byId = id => document.getElementById(id);
const data = JSON.parse(byId('data').textContent);
const profile = new Profile(data);
const graph = new Graph(byId('graph'));
const table = new FunctionTable(byId('table'), mark);

let threadChoices = []; // for each option of the menu, which threads it accepts
let zooms = []; // from the root to the present one

const currentEvent = () => profile.events[byId('event').value];
const isPressed = id => byId(id).ariaPressed === 'true';

function describeWeight(weight) {
  const unit = currentEvent().unit;
  const [first, second] = weight.map(value => formatWeight(value, unit));
  const suffix = unit === 'ns' ? '' : ` ${unit}`;
  if (!profile.compares) return first + suffix;
  return `${first} → ${second}${suffix}, ${formatChange(weight, unit, true)}`;
}

function describeFrame(frame) {
  const share = (weight, whole) => formatShare(weight[graph.side], whole[graph.side]);
  const lines = [`${describeWeight(frame.weight)}, ${share(frame.weight, profile.total)} of all`];
  if (graph.zoomed.level && frame.level > graph.zoomed.level) {
    lines[0] += `, ${share(frame.weight, graph.zoomed.weight)} of the zoom`;
  }
  if (frame.label.module) {
    const hasSelf = !isPressed('reverse') && frame.self.some(Boolean);
    if (hasSelf) lines.push(`self ${describeWeight(frame.self)}`);
    lines.push(frame.label.module + (frame.label.isInlined ? ', inlined' : ''));
  }
  return lines;
}

function select(frame) {
  graph.select(frame);
  byId('status').textContent = [shorten(frame.label.name, 80), ...describeFrame(frame)].join('  ·  ');
}

function showZoom() {
  const frame = zooms[zooms.length - 1];
  byId('reset').disabled = !frame.level;
  byId('tooltip').hidden = true;
  graph.zoomTo(frame);
  select(frame);
}

function zoomTo(frame) {
  if (frame !== graph.zoomed) zooms.push(frame);
  showZoom();
}

function zoomBack() {
  if (zooms.length > 1) zooms.pop();
  showZoom();
}

function resetZoom() {
  zooms.length = 1;
  showZoom();
}

function showTree() {
  zooms = [profile.tree(isPressed('reverse'))];
  showZoom();
}

// Either reading of the text counts, so "operator[]" and "^std::" both find what they should.
function search(text) {
  const isSensitive = text !== text.toLowerCase();
  let pattern = null;
  try {
    pattern = new RegExp(text, isSensitive ? '' : 'i');
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  const matches = name => (isSensitive ? name : name.toLowerCase()).includes(text) ||
                          (pattern !== null && pattern.test(name));
  return Uint8Array.from(profile.labels, label => matches(label.name));
}

// Marks the function that was picked in the table, or else what the search found.
function mark() {
  graph.marked = table.picked ? profile.labels.map(label => label === table.picked) : table.filter;
  byId('matched').textContent = graph.marked
    ? formatShare(profile.markedWeight(graph.marked)[graph.side], profile.total[graph.side]) : '';
  graph.paint();
}

function showSearch() {
  const text = byId('search').value.trim();
  table.filter = text ? search(text) : null;
  table.picked = null;
  table.refill();
  mark();
}

function selectMatch(step) {
  const matches = graph.matches();
  const index = matches.indexOf(graph.selected);
  if (matches.length) select(matches.at(index < 0 ? 0 : (index + step) % matches.length));
}

function showSelection() {
  profile.select(Number(byId('event').value), threadChoices[byId('thread').value]);
  byId('total').textContent = describeWeight(profile.total);
  table.show(profile, currentEvent().unit);
  showTree();
  mark();
}

// Sums the threads that share a key. A group is named after its heaviest.
function groupThreads(weights, key) {
  const groups = new Map();
  const order = [...weights.keys()].filter(i => weights[i]).sort((a, b) => weights[b] - weights[a]);
  for (const index of order) {
    const thread = profile.threads[index];
    if (!groups.has(thread[key])) groups.set(thread[key], {thread, weight: 0});
    groups.get(thread[key]).weight += weights[index];
  }
  return [...groups.values()].sort((a, b) => b.weight - a.weight);
}

function showEvent() {
  const menu = byId('thread');
  const weights = profile.threadWeights(Number(byId('event').value));
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  const addChoice = (parent, text, wanted) => {
    addElement(parent, 'option', text).value = threadChoices.push(wanted) - 1;
  };
  const addGroup = (title, key, groups) => {
    const parent = addElement(menu, 'optgroup');
    parent.label = groups.length > MOST_CHOICES ? `${title}: the heaviest ${MOST_CHOICES}` : title;
    for (const {thread, weight} of groups.slice(0, MOST_CHOICES)) {
      addChoice(parent, `${thread.name} (${thread[key]})  ${formatShare(weight, total)}`,
                other => other[key] === thread[key]);
    }
  };
  const processes = groupThreads(weights, 'pid');
  const threads = groupThreads(weights, 'tid');

  threadChoices = [];
  menu.replaceChildren();
  addChoice(menu, 'All threads', () => true);
  if (processes.length > 1 && processes.length < threads.length) addGroup('Processes', 'pid', processes);
  addGroup('Threads', 'tid', threads);
  showSelection();
}

function setTheme(dark) {
  const swatches = profile.compares
    ? [['grew', changeColour([1, 4], dark)], ['same', changeColour([1, 1], dark)],
      ['shrank', changeColour([4, 1], dark)]]
    : ['other', 'program', 'library', 'kernel', 'JIT']
      .map((name, kind) => [name, kindColour({name: '', kind}, dark)])
      .filter((swatch, kind) => kind && profile.labels.some(label => label.kind === kind));
  byId('legend').replaceChildren();
  for (const [name, colour] of swatches) {
    addElement(byId('legend'), 'i').style.background = colour;
    byId('legend').append(name);
  }
  document.documentElement.classList.toggle('dark', dark);
  graph.dark = dark;
  graph.paint();
}

function hover(event) {
  const frame = event.type === 'mousemove' ? graph.frameAt(event) : null;
  const tooltip = byId('tooltip');
  if (frame !== graph.hovered) {
    graph.hovered = frame;
    graph.canvas.style.cursor = frame ? 'pointer' : '';
    graph.paint();
  }
  tooltip.hidden = !frame;
  if (!frame) return;
  tooltip.firstChild.textContent = frame.label.name;
  tooltip.lastChild.textContent = describeFrame(frame).join('\n');
  const x = Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 4);
  const fitsBelow = event.clientY + 20 + tooltip.offsetHeight < innerHeight;
  const y = event.clientY + (fitsBelow ? 20 : -10 - tooltip.offsetHeight);
  tooltip.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px)`;
}

function backOut() {
  if (graph.marked) {
    byId('search').value = '';
    showSearch();
  } else {
    resetZoom();
  }
  byId('graph').focus();
}

const move = (across, down) => () => select(graph.neighbour(graph.selected, across, down));
const click = id => () => byId(id).click();

// These work in the graph, where they take nothing from a menu or a button.
const GRAPH_KEYS = new Map(Object.entries({
  ArrowLeft: move(-1, 0), ArrowRight: move(1, 0), ArrowUp: move(0, -1), ArrowDown: move(0, 1),
  Enter: () => zoomTo(graph.selected),
}));
const PAGE_KEYS = new Map(Object.entries({
  Backspace: zoomBack, Escape: backOut, 0: resetZoom, '/': () => byId('search').select(),
  n: event => selectMatch(event.shiftKey ? -1 : 1), r: click('reverse'), f: click('functions'),
  t: click('theme'), '?': click('show-help'),
}));
const SEARCH_KEYS = new Map(Object.entries({
  Escape: backOut,
  Enter: () => { byId('graph').focus(); selectMatch(1); },
}));

function pressKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || byId('help').open) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const inGraph = event.target === byId('graph') || event.target === document.body;
  const action = event.target === byId('search')
    ? SEARCH_KEYS.get(key) : (inGraph && GRAPH_KEYS.get(key)) || PAGE_KEYS.get(key);
  if (!action) return;
  event.preventDefault();
  action(event);
}

function listen() {
  // After the mouse has pressed a button, the keys go on working in the graph.
  const onClick = (id, action) => byId(id).addEventListener('click', event => {
    if (event.detail) byId('graph').focus();
    action();
  });
  const onToggle = (id, action) => onClick(id, () => {
    byId(id).ariaPressed = String(!isPressed(id));
    action();
  });
  onToggle('reverse', showTree);
  onToggle('functions', () => { byId('table').hidden = !isPressed('functions'); });
  onClick('reset', resetZoom);
  onClick('theme', () => setTheme(!graph.dark));
  onClick('show-help', () => byId('help').showModal());
  byId('event').addEventListener('change', showEvent);
  byId('thread').addEventListener('change', showSelection);
  byId('side').addEventListener('change', () => {
    graph.side = Number(byId('side').value);
    showSelection();
  });
  byId('search').addEventListener('input', showSearch);
  graph.canvas.addEventListener('mousemove', hover);
  graph.canvas.addEventListener('mouseleave', hover);
  graph.canvas.addEventListener('click', event => zoomTo(graph.frameAt(event) || graph.zoomed));
  document.addEventListener('keydown', pressKey);
}

function start() {
  const prefersDark = matchMedia('(prefers-color-scheme: dark)');
  byId('title').textContent = data.title;
  document.title = `${data.title} · flame graph`;
  byId('generator').textContent = data.generator;
  byId('side').hidden = !profile.compares;
  byId('thread').hidden = profile.compares;
  graph.compares = profile.compares;
  graph.side = Number(profile.compares);
  profile.events.forEach((event, index) => {
    if (event.samples) addElement(byId('event'), 'option', event.name).value = index;
  });
  listen();
  showEvent();
  setTheme(prefersDark.matches);
  prefersDark.addEventListener('change', event => setTheme(event.matches));
  byId('graph').focus();
}

start();
