// Draws a call tree on a canvas, root at the top. Only frames that are wide enough are laid out,
// and only rows that are scrolled into view are painted.

/* global shorten */
/* exported Graph, kindColour, changeColour */
'use strict';

const ROW_HEIGHT = 19;
const TOP_MARGIN = 8;
const NARROWEST = 0.6;

// By enum pm_label_kind: other, program, library, kernel, JIT.
const KIND_HUES = [215, 12, 36, 194, 110];
const KIND_SATURATIONS = [9, 88, 88, 56, 50];

function kindColour({name, kind, isInlined}, dark) {
  let variety = 0;
  for (let i = 0; i < Math.min(name.length, 64); i++) variety = (variety * 31 + name.charCodeAt(i)) % 257;
  const saturation = KIND_SATURATIONS[kind] * (dark ? 0.7 : 1);
  const paleness = kind ? (isInlined ? 12 : variety % 5) : 14;
  const lightness = dark ? (kind ? 56 + paleness : 58) : 67 + paleness;
  return `hsl(${KIND_HUES[kind] + variety % 14},${saturation}%,${lightness}%)`;
}

function changeColour([before, after], dark) {
  const change = Math.abs(after - before) / Math.max(before, after);
  const saturation = Math.min(change * 400, 85) * (dark ? 0.8 : 1);
  const lightness = dark ? 24 + change * 18 : 88 - change * 26;
  return `hsl(${after > before ? 6 : 212},${saturation}%,${lightness}%)`;
}

class Graph {
  constructor(scroller) {
    this.scroller = scroller;
    this.canvas = scroller.querySelector('canvas');
    this.rows = []; // by level: {frame, x, width}, from left to right
    this.zoomed = this.selected = this.hovered = null;
    this.marked = null; // by label, while there is a search
    this.side = 0;
    this.compares = this.dark = false;
    scroller.addEventListener('scroll', () => this.paint());
    new ResizeObserver(() => this.zoomed && this.layOut()).observe(scroller);
  }

  zoomTo(frame) {
    this.zoomed = frame;
    this.hovered = null;
    this.layOut();
  }

  layOut() {
    const extent = this.canvas.parentElement;
    const scale = extent.clientWidth / this.zoomed.weight[this.side];
    this.width = extent.clientWidth;
    this.rows = [];
    for (let frame = this.zoomed; frame; frame = frame.parent) {
      this.rows[frame.level] = [{frame, x: 0, width: this.width}];
    }
    for (let row = this.rows[this.zoomed.level]; row.length;) {
      const next = [];
      for (const box of row) {
        let x = box.x;
        for (const frame of box.frame.children) {
          const width = frame.weight[this.side] * scale;
          if (width >= NARROWEST) next.push({frame, x, width});
          x += width;
        }
      }
      if (next.length) this.rows.push(next);
      row = next;
    }
    extent.style.height = `${this.rows.length * ROW_HEIGHT + 2 * TOP_MARGIN}px`;
    this.paint();
  }

  colour(frame) {
    const {marked, dark} = this;
    if (marked && marked[frame.label.index]) return dark && this.compares ? '#8a4fe0' : '#c9a2ff';
    return this.compares ? changeColour(frame.weight, dark) : kindColour(frame.label, dark);
  }

  clearCanvas() {
    const {canvas, width} = this;
    const height = this.scroller.clientHeight;
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    canvas.style.width = `${width}px`;
    canvas.style.height = `${height}px`;
    const pen = canvas.getContext('2d');
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `12px ${getComputedStyle(canvas).fontFamily}`;
    pen.textBaseline = 'middle';
    return pen;
  }

  paint() {
    const pen = this.clearCanvas();
    const top = Math.round(this.scroller.scrollTop) - TOP_MARGIN;
    const end = Math.min(this.rows.length, (top + this.scroller.clientHeight) / ROW_HEIGHT);
    this.characterWidth = pen.measureText('m').width;
    for (let level = Math.max(Math.floor(top / ROW_HEIGHT), 0); level < end; level++) {
      for (const box of this.rows[level]) this.paintBox(pen, box, level * ROW_HEIGHT - top);
    }
  }

  paintBox(pen, {frame, x, width}, y) {
    const ink = this.dark ? '#f4f6f8' : '#15181c';
    const isFaded = this.marked ? !this.marked[frame.label.index] : frame.level < this.zoomed.level;
    const left = Math.round(x);
    const inner = Math.max(Math.round(x + width) - left - (width > 3 ? 1 : 0), 1);
    pen.globalAlpha = isFaded ? (this.dark ? 0.25 : 0.45) : 1;
    pen.fillStyle = this.colour(frame);
    pen.fillRect(left, y, inner, ROW_HEIGHT - 1);

    const room = Math.floor((inner - 6) / this.characterWidth);
    if (room >= 3) {
      pen.globalAlpha = isFaded ? 0.75 : 1;
      pen.fillStyle = isFaded || this.compares ? ink : '#15181c';
      pen.fillText(shorten(frame.label.name, room), left + 4, y + ROW_HEIGHT / 2, inner - 6);
    }
    if (frame === this.selected || frame === this.hovered) {
      pen.globalAlpha = 1;
      pen.strokeStyle = ink;
      pen.lineWidth = frame === this.selected ? 2 : 1;
      const inset = pen.lineWidth / 2;
      pen.strokeRect(left + inset, y + inset, inner - 2 * inset, ROW_HEIGHT - 1 - 2 * inset);
    }
  }

  frameAt({offsetX, offsetY}) {
    const level = Math.floor((offsetY + this.scroller.scrollTop - TOP_MARGIN) / ROW_HEIGHT);
    const box = (this.rows[level] || []).find(({x, width}) => offsetX >= x && offsetX < x + width);
    return box ? box.frame : null;
  }

  // The frame that is drawn beside, above or below another, or else that one.
  neighbour(frame, across, down) {
    const row = this.rows[frame.level + down] || [];
    const index = row.findIndex(
      box => down > 0 ? box.frame.parent === frame : box.frame === (down ? frame.parent : frame));
    return index >= 0 && row[index + across] ? row[index + across].frame : frame;
  }

  // The marked frames that are drawn, widest first.
  matches() {
    return this.rows.flat().filter(box => this.marked && this.marked[box.frame.label.index])
      .sort((a, b) => b.frame.weight[this.side] - a.frame.weight[this.side]).map(box => box.frame);
  }

  select(frame) {
    const y = frame.level * ROW_HEIGHT;
    const lowest = y + ROW_HEIGHT + 2 * TOP_MARGIN - this.scroller.clientHeight;
    this.selected = frame;
    this.scroller.scrollTop = Math.min(Math.max(this.scroller.scrollTop, lowest), y);
    this.paint();
  }
}
