// The page's data, and the parts that everything is drawn with. Text is only ever set as text.
'use strict';

const data = JSON.parse(document.getElementById('data').textContent);
const main = document.querySelector('main');
const tip = document.getElementById('tip');

const PALETTE = ['#0072b2', '#e69f00', '#009e73', '#cc79a7', '#56b4e9', '#d55e00', '#7a5195', '#8c8c00'];
const CRITICAL = '#d7191c';
// In the order of Look in timeline.cc.
const LOOKS = [
  ['wait', '#dfe3ea'], ['signal', '#7d8799'], ['transfer', '#0072b2'], ['local copy or reduce', '#009e73'],
  ['compute', '#cc79a7'], ['launch', '#e69f00'], ['never ends', '#f4a6a0'], ['call', '#7a5195'],
];
const COMPUTE = 4, STUCK = 6, CALL = 7;
const FAINT = '#c3c8d2';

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

// Shows `text` beside a point of the window, and wholly inside the window.
function showTip(text, x, y) {
  tip.textContent = text;
  tip.hidden = !text;
  tip.style.left = tip.style.top = '0';
  const {clientWidth, clientHeight} = document.documentElement;
  const above = y + 16 + tip.offsetHeight > clientHeight;
  tip.style.left = `${Math.max(0, Math.min(x + 12, clientWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${Math.max(0, Math.min(above ? y - 8 - tip.offsetHeight : y + 16, clientHeight - tip.offsetHeight - 1))}px`;
}

// Shows what `textAt(x, y)` says of the point under the mouse.
function hover(canvas, textAt) {
  canvas.addEventListener('mouseleave', () => tip.hidden = true);
  canvas.addEventListener('mousemove', event => {
    const box = canvas.getBoundingClientRect();
    showTip(textAt(event.clientX - box.left, event.clientY - box.top), event.clientX, event.clientY);
  });
}

// A part that scrolls, which the keyboard can reach.
function scrolling(parent, tag, label, properties = {}) {
  return add(parent, tag, {tabIndex: 0, ariaLabel: label, ...properties});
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
