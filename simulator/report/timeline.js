// A bar is [start, end, look, critical, text]. Only the rows and times in view are drawn.
class Timeline {
  static LABELS = 130;
  static AXIS = 20;
  static ROW = 17;

  constructor({end, path, lanes, texts}) {
    this.texts = texts;
    this.lanes = path.length ? [{name: 'critical path', bars: path}, ...lanes] : lanes;
    // Room at the end for the tasks that never finish.
    const stuck = lanes.flatMap(lane => lane.bars.filter(bar => bar[2] === STUCK));
    this.end = (end || 1) * (stuck.length ? 1.2 : 1);
    for (const bar of stuck) bar[1] = this.end;

    this.section = section('Timeline');
    const legend = add(this.section, 'div', {className: 'legend'});
    const used = new Set(this.lanes.flatMap(lane => lane.bars.map(bar => bar[2])));
    for (const [name, colour] of [...LOOKS.filter((_, look) => used.has(look)), ['on the critical path', CRITICAL]]) {
      const entry = add(legend, 'span');
      add(entry, 'span', {className: 'swatch'}).style.background = colour;
      entry.append(name);
    }
    const controls = add(this.section, 'div', {className: 'legend'});
    this.keys = {};
    for (const [textContent, keys, onclick] of [
      ['Zoom in', ['+', '='], () => this.zoom(0.5, (this.from + this.to) / 2)],
      ['Zoom out', ['-'], () => this.zoom(2, (this.from + this.to) / 2)],
      ['Show all', ['0'], () => this.show(0, this.end)],
      ['Earlier', ['ArrowLeft'], () => this.pan(-0.25)],
      ['Later', ['ArrowRight'], () => this.pan(0.25)],
    ]) {
      add(controls, 'button', {textContent, onclick});
      for (const key of keys) this.keys[key] = onclick;
    }
    add(controls, 'span', {className: 'hint', textContent: 'The wheel zooms and dragging pans. Keys: + - 0 and the arrows.'});
    this.scroller = scrolling(this.section, 'div', 'Timeline', {id: 'lanes'});
    const track = add(this.scroller, 'div');
    track.style.height = `${Timeline.AXIS + this.lanes.length * Timeline.ROW}px`;
    this.canvas = add(track, 'canvas', {id: 'timeline'});
    this.listen();
    this.show(0, this.end);
  }

  listen() {
    hover(this.canvas, (x, y) => this.textAt(x, y));
    this.scroller.addEventListener('scroll', () => this.draw());
    this.scroller.addEventListener('keydown', event => {
      if (!this.keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      this.keys[event.key]();
    });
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

  pan(share) { this.show(this.from + share * (this.to - this.from), this.to + share * (this.to - this.from)); }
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
      context.fillStyle = '#fff';
      for (const [start, end, look, , text] of inView) {
        const letters = Math.floor((xOf(end) - xOf(start) - 4) / 6);
        if (look !== CALL && look !== COMPUTE) continue;
        context.fillRect(xOf(start) - 1, y + 1, letters > 0 ? 1 : 0, ROW - 5);
        if (letters >= 4) context.fillText(this.texts[text].split('\n')[0].slice(0, letters), xOf(start) + 3, y + ROW / 2 - 1, 6 * letters);
      }
      context.fillStyle = CRITICAL;
      for (const bar of inView) if (bar[3]) fill(bar, ROW - 4, 2);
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
