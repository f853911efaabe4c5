// The table of functions.

/* global formatWeight, formatShare, formatChange, shorten */
/* exported FunctionTable, addElement */
'use strict';

const ROWS_AT_A_TIME = 100;
const LONGEST_NAME = 100;

// Names from the recording reach the page only through this, or another textContent.
function addElement(parent, tag, text = '', className = '') {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  if (className) element.className = className;
  return element;
}

// A column has a title, a class, a key to sort by, and a function that fills a cell.
function tableColumns(profile, unit) {
  const weight = (title, part, side) => ({
    title, className: 'number', key: row => row[part][side],
    fill: (cell, row) => { cell.textContent = formatWeight(row[part][side], unit); },
  });
  const share = (title, part) => ({
    title, className: 'share', key: row => row[part][0],
    fill: (cell, row) => {
      cell.textContent = formatShare(row[part][0], profile.total[0]);
      cell.style.setProperty('--share', cell.textContent);
    },
  });
  const change = (title, part) => ({
    title, className: 'number', key: row => Math.abs(row[part][1] - row[part][0]),
    fill: (cell, row) => {
      const [before, after] = row[part];
      cell.textContent = formatChange(row[part], unit, false);
      if (before !== after) cell.classList.add(after > before ? 'worse' : 'better');
    },
  });
  const text = (title, className) => ({
    title, className, isText: true, key: row => row.label[className],
    fill: (cell, row) => {
      cell.title = row.label[className];
      cell.textContent = shorten(cell.title, LONGEST_NAME);
    },
  });
  const parts = [['Self', 'self'], ['Total', 'total']].flatMap(([title, part]) => profile.compares
    ? [change(`${title} Δ`, part), weight('Before', part, 0), weight('After', part, 1)]
    : [weight(title, part, 0), share('Share', part)]);
  return [...parts, text('Function', 'name'), text('Module', 'module')];
}

class FunctionTable {
  constructor(section, onPick) {
    this.section = section;
    this.onPick = onPick;
    this.sortedBy = 0;
    this.descending = true;
    this.filter = this.picked = null;
    this.more = section.querySelector('#more');
    this.more.addEventListener('click', () => this.addRows());
  }

  show(profile, unit) {
    const heading = this.section.querySelector('thead tr');
    this.rows = profile.functions();
    this.columns = tableColumns(profile, unit);
    heading.replaceChildren();
    this.columns.forEach((column, index) => {
      addElement(addElement(heading, 'th', '', column.className), 'button', column.title)
        .addEventListener('click', () => {
          this.descending = index === this.sortedBy ? !this.descending : !column.isText;
          this.sortedBy = index;
          this.sort();
        });
    });
    this.sort();
  }

  sort() {
    const key = this.columns[this.sortedBy].key;
    const direction = this.descending ? -1 : 1;
    this.section.querySelectorAll('th').forEach((cell, index) => {
      cell.ariaSort = index !== this.sortedBy ? null : this.descending ? 'descending' : 'ascending';
    });
    this.rows.sort((a, b) => direction * ((key(a) > key(b)) - (key(a) < key(b))) ||
                             b.total[0] - a.total[0] || a.label.index - b.label.index);
    this.refill();
  }

  refill() {
    this.listed = this.rows.filter(row => !this.filter || this.filter[row.label.index]);
    this.section.querySelector('tbody').replaceChildren();
    this.addRows();
  }

  addRows() {
    const body = this.section.querySelector('tbody');
    const shown = body.children.length;
    for (const row of this.listed.slice(shown, shown + ROWS_AT_A_TIME)) {
      const line = addElement(body, 'tr', '', row.label === this.picked ? 'marked' : '');
      for (const column of this.columns) column.fill(addElement(line, 'td', '', column.className), row);
      line.tabIndex = 0;
      line.addEventListener('click', () => this.pick(row.label));
      line.addEventListener('keydown', event => event.key === 'Enter' && this.pick(row.label));
    }
    const left = this.listed.length - body.children.length;
    this.more.hidden = !left;
    this.more.textContent = `Show more (${left.toLocaleString('en-US')} left)`;
  }

  // Picking the same function again lets it go.
  pick(label) {
    this.picked = label === this.picked ? null : label;
    this.section.querySelectorAll('tbody tr').forEach((line, index) => {
      line.classList.toggle('marked', this.listed[index].label === this.picked);
    });
    this.onPick(this.picked);
  }
}
