// Draws a report. It follows parts.js, charts.js and timeline.js in one script.

function copyable(parent, id, text) {
  const box = add(parent, 'div', {className: 'copyable'});
  const block = scrolling(box, 'pre', id, {id, textContent: text});
  add(box, 'button', {
    textContent: 'Copy', ariaLabel: `Copy the ${id}`,
    onclick() {
      getSelection().selectAllChildren(block);
      document.execCommand('copy');
    },
  });
}

function drawHeader() {
  document.title = data.title;
  const header = add(main, 'header');
  add(header, 'h1', {textContent: data.title});
  copyable(header, 'answer', data.answer.join('\n'));
  if (data.command) copyable(header, 'command', data.command);
  const facts = add(header, 'dl');
  for (const [name, value] of data.facts) {
    const fact = add(facts, 'div');
    add(fact, 'dt', {textContent: name});
    add(fact, 'dd', {textContent: value});
  }
}

function drawTable({title, columns, rows}, className) {
  const table = add(scrolling(section(title, className), 'div', title, {className: 'table'}), 'table');
  const isNumber = columns.map((_, index) => rows.every(row => /^[\d.]+%?$|^no such rows$/.test(row[index])));
  for (const [part, cell, lines] of [['thead', 'th', [columns]], ['tbody', 'td', rows]]) {
    const parent = add(table, part);
    for (const line of lines) {
      const row = add(parent, 'tr');
      line.forEach((text, index) => add(row, cell, {textContent: text, className: isNumber[index] ? 'number' : ''}));
    }
  }
}

function drawFindings(jump) {
  const parent = section('Findings');
  for (const finding of data.findings) {
    const line = add(parent, 'p');
    add(line, 'strong', {className: finding.error ? 'error' : 'warning', textContent: finding.kind});
    line.append(` ${finding.message}`);
    const list = scrolling(parent, 'ul', 'Tasks of this finding');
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
const classOf = panels => panels === 1 ? '' : panels === 2 || panels === 4 ? 'half' : 'third';
const [ratios, charts] = [true, false].map(ratio => data.charts.filter(chart => chart.ratio === ratio));
const panelClass = classOf(charts.length + (data.expenses.length > 0) + (data.heatMap !== null));
for (const chart of ratios) drawChart(chart, '');
for (const table of data.tables) drawTable(table, classOf(data.tables.length));
for (const chart of charts) drawChart(chart, panelClass);
if (data.expenses.length) drawExpenses(panelClass);
if (data.heatMap) drawHeatMap(data.heatMap, panelClass);
if (data.timeline?.lanes.length) timeline = new Timeline(data.timeline);
if (data.notes.length) {
  const list = scrolling(section('Notes'), 'ul', 'Notes');
  for (const note of data.notes) add(list, 'li', {textContent: note});
}
