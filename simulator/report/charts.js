// Charts against size, the critical path's bars, and the heat map.

// `label` gives the tooltip of a point or bar.
function plot(parent, type, chartData, options, label) {
  const canvas = add(add(parent, 'div', {className: 'plot'}), 'canvas');
  const plugins = {legend: {display: false}, tooltip: {enabled: false}};
  const chart = new Chart(canvas, {type, data: chartData, options: {animation: false, maintainAspectRatio: false, plugins, ...options}});
  hover(canvas, (x, y) => {
    const near = chart.data.datasets.flatMap((dataset, index) =>
      chart.getDatasetMeta(index).data.map((mark, at) => ({mark, dataset, at, away: Math.hypot(mark.x - x, mark.y - y)})));
    const hits = near.filter(({mark, away}) => away < 8 || mark.inRange(x, y)).sort((a, b) => a.away - b.away);
    return hits.slice(0, 5).map(({dataset, at}) => label(dataset, at)).join('\n');
  });
  return chart;
}

// Colours go to the series that are not muted. With a series picked, all others are faint.
function styleSeries(datasets, picked) {
  let coloured = 0;
  const dots = datasets.filter(({series}) => series.style === 'points').length;
  const hasMuted = datasets.some(({series}) => series.muted);
  for (const dataset of datasets) {
    const {style, muted, samples} = dataset.series;
    const bound = style === 'bound', points = style === 'points';
    const turn = bound || muted || (points && dots === 1) ? -1 : coloured++;
    const own = bound ? '#5b6475' : muted ? '#1d2330' : turn < 0 ? CRITICAL : PALETTE[turn % PALETTE.length];
    const faint = picked ? dataset !== picked : muted;
    const colour = faint ? FAINT : own;
    Object.assign(dataset, {
      showLine: !points, order: faint ? 2 : points ? 0 : 1, borderColor: colour,
      backgroundColor: bound ? 'transparent' : colour,
      borderWidth: faint ? 1 : dataset === picked || (hasMuted && !bound) ? 3 : 2,
      borderDash: bound ? [6, 4] : turn >= PALETTE.length ? [2, 2] : [],
      pointRadius: points ? (faint ? 2 : 4) : (bound || faint) && samples.length > 1 ? 0 : 2,
    });
  }
}

// A button for each series picks it out, and a second press lets it go.
function drawLegend(parent, chart) {
  const datasets = chart.data.datasets;
  const legend = add(parent, 'div', {className: 'legend series'});
  const buttons = [...datasets].sort((a, b) => a.series.muted - b.series.muted).map(dataset => {
    const button = add(legend, 'button', {ariaPressed: 'false'});
    add(button, 'span', {className: 'swatch'}).style.background = dataset.borderColor;
    button.append(dataset.label);
    button.onclick = () => {
      const picks = button.ariaPressed === 'false';
      for (const other of buttons) other.ariaPressed = String(picks && other === button);
      styleSeries(datasets, picks ? dataset : null);
      chart.update();
    };
    return button;
  });
}

function ratioAxis(chart) {
  const reach = chart.series.flatMap(series => series.samples).reduce((most, {y}) => Math.max(most, Math.abs(Math.log2(y))), 0.5);
  const top = Math.ceil(reach), stride = Math.ceil(top / 3);
  return {
    type: 'logarithmic', min: 2 ** -top, max: 2 ** top, title: {display: true, text: 'above 1: predicted too slow'},
    ticks: {callback: value => value < 1 ? `1/${1 / value}` : `${value}`},
    grid: {color: ({tick}) => tick?.value === 1 ? '#1d2330' : '#e3e5ea'},
    afterBuildTicks(axis) {
      axis.ticks = [];
      for (let power = -top; power <= top; ++power) if (power % stride === 0) axis.ticks.push({value: 2 ** power});
    },
  };
}

function drawChart(chart, className) {
  const datasets = chart.series.map(series => ({label: series.name, data: series.samples, series}));
  styleSeries(datasets, null);
  const sizes = chart.series.flatMap(series => series.samples.map(sample => Math.log2(sample.x)));
  const low = Math.ceil(sizes.reduce((a, b) => Math.min(a, b), sizes[0] ?? 10)) - 1;
  const high = Math.floor(sizes.reduce((a, b) => Math.max(a, b), sizes[0] ?? 10)) + 1;
  const stride = Math.ceil((high - low) / 7);
  const parent = section(chart.title, className);
  drawLegend(parent, plot(parent, 'scatter', {datasets}, {
    scales: {
      x: {
        type: 'logarithmic', min: 2 ** low, max: 2 ** high, ticks: {callback: bytesText},
        afterBuildTicks(axis) {
          axis.ticks = [];
          for (let power = high - 1; power >= low; power -= stride) axis.ticks.unshift({value: 2 ** power});
        },
      },
      y: chart.ratio ? ratioAxis(chart) : {beginAtZero: true, title: {display: true, text: 'GB/s'}},
    },
  }, ({label, data}, at) => `${label} at ${bytesText(data[at].x)}: ${data[at].y}${chart.ratio ? 'x' : ' GB/s'}, ${data[at].note}`));
}

function drawExpenses(className) {
  const labels = data.expenses.map(([name]) => name.replace('_', ' '));
  plot(section('Where the critical path spends its time', className), 'bar', {
    labels, datasets: [{data: data.expenses.map(([, time]) => time), backgroundColor: PALETTE[0], maxBarThickness: 34}],
  }, {indexAxis: 'y', scales: {x: {title: {display: true, text: 'microseconds'}}}},
  (dataset, at) => `${labels[at]}: ${dataset.data[at]} us`);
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
