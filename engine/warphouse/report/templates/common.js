// What the page's scripts share.
const PAGE = JSON.parse(document.getElementById("data").textContent);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function svg(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function link({ text, address }) {
  return address ? element("a", { href: address, rel: "noreferrer" }, text) : text;
}

function counted(number) {
  return number.toLocaleString("en");
}

function clamped(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

function runningSums(numbers) {
  let sum = 0;
  return numbers.map((number) => (sum += number));
}

function wordsOf(text) {
  return text.toLowerCase().split(/\s+/).filter(Boolean);
}

// The divisor and symbol under which a value of this size reads best.
function readableScale(size, unit) {
  const scales = size && Object.hasOwn(PAGE.scales, unit) ? PAGE.scales[unit] : [[1, unit]];
  return scales.findLast(([divisor]) => Math.abs(size) >= divisor * 0.99995) ?? scales[0];
}

// To four digits, or all whole ones.
function quantity(value, unit) {
  const [divisor, symbol] = readableScale(value, unit);
  const scaled = value / divisor;
  const isExact = Math.abs(scaled.toPrecision(4) - scaled) <= 1e-12 * Math.abs(scaled);
  const four = { minimumSignificantDigits: isExact ? 1 : 4, maximumSignificantDigits: 4 };
  return `${scaled.toLocaleString("en", Math.abs(scaled) < 1000 ? four : { maximumFractionDigits: 0 })} ${symbol}`.trim();
}

// About `count` round values between two, each with a text that tells it from its neighbours.
function ticks(low, high, count, unit) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough);
  const [divisor, symbol] = readableScale(Math.max(Math.abs(low), Math.abs(high)), unit);
  const decimals = clamped(Math.ceil(-Math.log10(step / divisor) - 1e-9), 0, 12);
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, place) => {
    const value = (first + place) * step;
    return { value, text: `${(value / divisor).toLocaleString("en", digits)} ${symbol}`.trim() };
  });
}

// With no lines, it hides the tooltip.
function showTooltip(lines = [], pointer = null) {
  const tooltip = document.getElementById("tooltip");
  tooltip.replaceChildren(...lines.filter(Boolean).map((line) => element("div", {}, line)));
  tooltip.hidden = !lines.length;
  if (tooltip.hidden) return;
  tooltip.style.left = "0";
  const { width, height } = tooltip.getBoundingClientRect();
  const hasRoomBelow = pointer.clientY + 16 + height < innerHeight;
  tooltip.style.left = `${clamped(pointer.clientX + 12, 0, document.documentElement.clientWidth - width - 4)}px`;
  tooltip.style.top = `${hasRoomBelow ? pointer.clientY + 16 : pointer.clientY - height - 12}px`;
}

function whenResized(target, redraw) {
  let width = target.clientWidth;
  new ResizeObserver(() => {
    if (target.clientWidth !== width) requestAnimationFrame(redraw);
    width = target.clientWidth;
  }).observe(target);
}

// The address holds the view, as in #series=NAME&from=RUN.
function viewIn(address) {
  return Object.fromEntries(new URLSearchParams(address.slice(1)));
}

// Adds an entry that Back returns from.
function remember(view) {
  const address = `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value || value === 0))}`;
  if (address !== location.hash) history.pushState(null, "", address);
}
