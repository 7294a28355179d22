// Draws a report from the JSON in #data. Text from it is only ever set as text.
'use strict';

const data = JSON.parse(document.getElementById('data').textContent);
const main = document.querySelector('main');
const tip = document.getElementById('tip');

const PALETTE = ['#0072b2', '#e69f00', '#009e73', '#cc79a7', '#56b4e9', '#d55e00', '#7a5195', '#8c8c00'];
const CRITICAL = '#d7191c';
// In the order of Look in timeline.cc.
const LOOKS = [
  ['wait', '#dfe3ea'], ['signal', '#7d8799'], ['transfer', '#0072b2'], ['local copy or reduce', '#009e73'],
  ['compute', '#cc79a7'], ['launch', '#e69f00'], ['never ends', '#f4a6a0'],
];
const STUCK = 6;

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function section(title, className = '') {
  const element = add(main, 'section', {className});
  add(element, 'h2', {textContent: title});
  return element;
}

function bytesText(bytes) {
  const power = Math.max(0, Math.min(4, Math.floor(Math.log2(bytes) / 10)));
  return `${+(bytes / 1024 ** power).toPrecision(4)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

// Shows what `textAt(x, y)` says of the point under the mouse.
function hover(canvas, textAt) {
  canvas.addEventListener('mouseleave', () => tip.hidden = true);
  canvas.addEventListener('mousemove', event => {
    const box = canvas.getBoundingClientRect();
    tip.textContent = textAt(event.clientX - box.left, event.clientY - box.top);
    tip.hidden = !tip.textContent;
    tip.style.left = tip.style.top = '0';
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
  });
}

// A cleared context that draws in CSS pixels.
function sized(canvas, width, height) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  Object.assign(canvas.style, {width: `${width}px`, height: `${height}px`});
  const context = canvas.getContext('2d');
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = '11px system-ui, sans-serif';
  context.textBaseline = 'middle';
  return context;
}

function drawHeader() {
  document.title = data.title;
  const header = add(main, 'header');
  add(header, 'h1', {textContent: data.title});
  const facts = add(header, 'dl');
  for (const [name, value] of data.facts) {
    const fact = add(facts, 'div');
    add(fact, 'dt', {textContent: name});
    add(fact, 'dd', {textContent: value});
  }
}

function plot(parent, type, chartData, options) {
  const canvas = add(add(parent, 'div', {className: 'plot'}), 'canvas');
  return new Chart(canvas, {type, data: chartData, options: {animation: false, maintainAspectRatio: false, ...options}});
}

function drawBandwidth(chart, className) {
  let coloured = 0;
  const datasets = chart.series.map(series => {
    const bound = series.style === 'bound';
    const points = series.style === 'points';
    const colour = bound ? '#5b6475' : points && chart.series.filter(s => s.style === 'points').length === 1 ?
        CRITICAL : PALETTE[coloured++ % PALETTE.length];
    return {
      label: series.name, data: series.samples, showLine: !points, order: points ? 0 : 1,
      borderColor: colour, backgroundColor: bound ? 'transparent' : colour, borderWidth: 2,
      borderDash: bound ? [6, 4] : coloured > PALETTE.length ? [2, 2] : [],
      pointRadius: points ? 4 : bound && series.samples.length > 1 ? 0 : 2,
    };
  });
  const sizes = chart.series.flatMap(series => series.samples.map(sample => Math.log2(sample.x)));
  const low = Math.ceil(sizes.reduce((a, b) => Math.min(a, b), sizes[0] ?? 10)) - 1;
  const high = Math.floor(sizes.reduce((a, b) => Math.max(a, b), sizes[0] ?? 10)) + 1;
  const stride = Math.ceil((high - low) / 7);
  plot(section(chart.title, className), 'scatter', {datasets}, {
    scales: {
      x: {
        type: 'logarithmic', min: 2 ** low, max: 2 ** high, ticks: {callback: bytesText},
        afterBuildTicks(axis) {
          axis.ticks = [];
          for (let power = high - 1; power >= low; power -= stride) axis.ticks.unshift({value: 2 ** power});
        },
      },
      y: {beginAtZero: true, title: {display: true, text: 'GB/s'}},
    },
    plugins: {
      legend: {position: 'bottom', labels: {boxWidth: 12}},
      tooltip: {callbacks: {label: ({dataset, raw}) => `${dataset.label} at ${bytesText(raw.x)}: ${raw.y} GB/s, ${raw.note}`}},
    },
  });
}

function drawExpenses(className) {
  plot(section('Where the critical path spends its time', className), 'bar', {
    labels: data.expenses.map(([name]) => name.replace('_', ' ')),
    datasets: [{data: data.expenses.map(([, time]) => time), backgroundColor: PALETTE[0], maxBarThickness: 34}],
  }, {indexAxis: 'y', plugins: {legend: {display: false}}, scales: {x: {title: {display: true, text: 'microseconds'}}}});
}

function drawHeatMap({ranks, block, side, bytes}, className) {
  const MARGIN = 36, SIZE = 236, cell = SIZE / side;
  const most = bytes.reduce((a, b) => Math.max(a, b), 0);
  const parent = section('Bytes from rank (row) to rank (column)', className);
  const canvas = add(parent, 'canvas', {id: 'heat'});
  const context = sized(canvas, MARGIN + SIZE + 14, MARGIN / 2 + SIZE + 6);
  context.translate(MARGIN, MARGIN / 2);
  bytes.forEach((value, index) => {
    context.fillStyle = value === 0 ? '#f4f5f7' : `hsl(205 80% ${85 - 58 * value / most}%)`;
    const gap = cell > 6 ? 1 : 0;
    context.fillRect(index % side * cell, Math.floor(index / side) * cell, cell - gap, cell - gap);
  });
  context.fillStyle = '#5b6475';
  for (let index = 0; index < side; index += Math.ceil(side / 8)) {
    context.textAlign = 'center';
    context.fillText(index * block, (index + 0.5) * cell, -9);
    context.textAlign = 'right';
    context.fillText(index * block, -5, (index + 0.5) * cell);
  }
  add(parent, 'p', {
    className: 'hint',
    textContent: `The darkest cell is ${bytesText(most)}.${block > 1 ? ` A cell sums ${block} by ${block} ranks.` : ''}`,
  });
  const name = index => block > 1 ? `ranks ${index * block}-${Math.min(ranks, (index + 1) * block) - 1}` : `rank ${index}`;
  hover(canvas, (x, y) => {
    const to = Math.floor((x - MARGIN) / cell), from = Math.floor((y - MARGIN / 2) / cell);
    if (Math.min(from, to) < 0 || Math.max(from, to) >= side) return '';
    return `${name(from)} to ${name(to)}: ${bytesText(bytes[from * side + to])}`;
  });
}

// A bar is [start, end, look, critical, text]. Only the rows and times in view are drawn.
class Timeline {
  static LABELS = 130;
  static AXIS = 20;
  static ROW = 15;

  constructor({end, path, lanes, texts}) {
    this.texts = texts;
    this.lanes = path.length ? [{name: 'critical path', bars: path}, ...lanes] : lanes;
    // Room at the end for the tasks that never finish.
    const stuck = lanes.flatMap(lane => lane.bars.filter(bar => bar[2] === STUCK));
    this.end = (end || 1) * (stuck.length ? 1.2 : 1);
    for (const bar of stuck) bar[1] = this.end;

    this.section = section('Timeline');
    const legend = add(this.section, 'div', {className: 'legend'});
    for (const [name, colour] of [...LOOKS.slice(0, stuck.length ? undefined : STUCK), ['on the critical path', CRITICAL]]) {
      const entry = add(legend, 'span');
      add(entry, 'span', {className: 'swatch'}).style.background = colour;
      entry.append(name);
    }
    add(legend, 'button', {textContent: 'Zoom in', onclick: () => this.zoom(0.5, (this.from + this.to) / 2)});
    add(legend, 'button', {textContent: 'Show all', onclick: () => this.show(0, this.end)});
    add(legend, 'span', {className: 'hint', textContent: 'Wheel zooms, dragging pans; the wheel over the names scrolls.'});
    this.scroller = add(this.section, 'div', {id: 'lanes'});
    const track = add(this.scroller, 'div');
    track.style.height = `${Timeline.AXIS + this.lanes.length * Timeline.ROW}px`;
    this.canvas = add(track, 'canvas', {id: 'timeline'});
    this.listen();
    this.show(0, this.end);
  }

  listen() {
    hover(this.canvas, (x, y) => this.textAt(x, y));
    this.scroller.addEventListener('scroll', () => this.draw());
    addEventListener('resize', () => this.draw());
    this.canvas.addEventListener('wheel', event => {
      const x = event.clientX - this.canvas.getBoundingClientRect().left;
      if (x < Timeline.LABELS) return;
      event.preventDefault();
      this.zoom(Math.exp(event.deltaY / 400), this.timeAt(x));
    }, {passive: false});
    this.canvas.addEventListener('pointermove', event => {
      const shift = event.movementX / this.scale;
      if (event.buttons === 1) this.show(this.from - shift, this.to - shift);
    });
  }

  get scale() { return (this.scroller.clientWidth - Timeline.LABELS) / (this.to - this.from); }
  timeAt(x) { return this.from + (x - Timeline.LABELS) / this.scale; }

  zoom(factor, time) { this.show(time - (time - this.from) * factor, time + (this.to - time) * factor); }

  show(from, to) {
    const length = Math.min(this.end, Math.max(to - from, 1e-3));
    this.from = Math.max(0, Math.min(from, this.end - length));
    this.to = this.from + length;
    this.draw();
  }

  jump(laneName, index) {
    const row = this.lanes.findIndex(lane => lane.name === laneName);
    this.selected = this.lanes[row].bars[index];
    const [start, end] = this.selected;
    const margin = Math.max(end - start, this.end / 50);
    this.scroller.scrollTop = row * Timeline.ROW - this.scroller.clientHeight / 2;
    this.show(start - margin, end + margin);
    this.section.scrollIntoView();
  }

  textAt(x, y) {
    const lane = this.lanes[Math.floor((y - Timeline.AXIS + this.scroller.scrollTop) / Timeline.ROW)];
    if (!lane || x < Timeline.LABELS || y < Timeline.AXIS) return '';
    // The shortest bar within two pixels, so that instants can be reached.
    const time = this.timeAt(x), slack = 2 / this.scale;
    const near = lane.bars.filter(([start, end]) => start - slack <= time && time <= end + slack);
    if (!near.length) return '';
    const [start, end, look, critical, text] = near.reduce((a, b) => b[1] - b[0] < a[1] - a[0] ? b : a);
    const span = look === STUCK ? 'never ends' : `${start.toFixed(3)} to ${end.toFixed(3)} us`;
    return `${lane.name}, ${span}${critical ? ', on the critical path' : ''}\n${this.texts[text]}`;
  }

  draw() {
    const {LABELS, AXIS, ROW} = Timeline;
    const width = this.scroller.clientWidth, height = this.scroller.clientHeight, scale = this.scale;
    const scrolled = this.scroller.scrollTop;
    const context = sized(this.canvas, width, height);
    const xOf = time => Math.max(LABELS, Math.min(width, LABELS + (time - this.from) * scale));
    for (let row = Math.floor(scrolled / ROW); row < this.lanes.length && row * ROW < scrolled + height; ++row) {
      const {name, bars} = this.lanes[row], y = AXIS + row * ROW - scrolled;
      const inView = bars.filter(bar => bar[1] >= this.from && bar[0] <= this.to);
      const fill = ([start, end], top, thickness) =>
        context.fillRect(xOf(start), y + top, Math.max(1, xOf(end) - xOf(start)), thickness);
      // Waits and signals first, so that they never hide the work between them.
      for (let look = 0; look < LOOKS.length; ++look) {
        context.fillStyle = LOOKS[look][1];
        for (const bar of inView) if (bar[2] === look) fill(bar, 1, ROW - 5);
      }
      context.fillStyle = CRITICAL;
      for (const bar of inView) if (bar[3] && (bar[2] !== 0 || name === 'critical path')) fill(bar, ROW - 4, 2);
      context.fillStyle = '#1d2330';
      context.fillText(name, 0, y + ROW / 2 - 1, LABELS - 6);
      if (!inView.includes(this.selected)) continue;
      context.lineWidth = 2;
      context.strokeRect(xOf(this.selected[0]) - 1, y, xOf(this.selected[1]) - xOf(this.selected[0]) + 3, ROW - 2);
    }
    context.clearRect(0, 0, width, AXIS);
    const rough = 110 / scale, decade = 10 ** Math.floor(Math.log10(rough));
    const step = decade * [1, 2, 5, 10].find(multiple => multiple * decade >= rough);
    context.fillStyle = '#5b6475';
    for (let tick = Math.ceil(this.from / step); tick * step < this.to - 50 / scale; ++tick) {
      context.fillRect(xOf(tick * step), 4, 1, AXIS - 6);
      context.fillText(`${+(tick * step).toPrecision(12)} us`, xOf(tick * step) + 4, 9);
    }
  }
}

function drawFindings(jump) {
  const parent = section('Findings');
  for (const finding of data.findings) {
    const line = add(parent, 'p');
    add(line, 'strong', {className: finding.error ? 'error' : 'warning', textContent: finding.kind});
    line.append(` ${finding.message}`);
    const list = add(parent, 'ul');
    for (const {text, bar} of finding.tasks) {
      const item = add(list, 'li');
      if (bar) add(item, 'button', {className: 'jump', textContent: text, onclick: () => jump(...bar)});
      else item.textContent = text;
    }
  }
}

let timeline = null;
drawHeader();
if (data.findings.length) drawFindings((lane, index) => timeline.jump(lane, index));
const panels = data.charts.length + (data.expenses.length > 0) + (data.heatMap !== null);
const panelClass = panels === 1 ? '' : panels === 2 || panels === 4 ? 'half' : 'third';
for (const chart of data.charts) drawBandwidth(chart, panelClass);
if (data.expenses.length) drawExpenses(panelClass);
if (data.heatMap) drawHeatMap(data.heatMap, panelClass);
if (data.timeline?.lanes.length) timeline = new Timeline(data.timeline);
if (data.notes.length) {
  const list = add(section('Notes'), 'ul');
  for (const note of data.notes) add(list, 'li', {textContent: note});
}
