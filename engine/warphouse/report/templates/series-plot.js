// Drawing one series. Its runs stand evenly along the x axis, in their order.
const PLOT_EDGE = { top: 22, right: 12, bottom: 24 };
const LETTER_WIDTH = 6.4;

function lineColour(place) {
  const { category } = PAGE.themes.light.range;
  return category[place % category.length];
}

// A circle, square, triangle or diamond, so that colour never tells machines apart alone.
function marker(place, x, y, r) {
  return [
    `M${x - r},${y}a${r},${r} 0 1 0 ${2 * r},0a${r},${r} 0 1 0 ${-2 * r},0`,
    `M${x - 0.9 * r},${y - 0.9 * r}h${1.8 * r}v${1.8 * r}h${-1.8 * r}z`,
    `M${x},${y - 1.2 * r}l${1.1 * r},${2.1 * r}h${-2.2 * r}z`,
    `M${x},${y - 1.2 * r}l${1.2 * r},${1.2 * r}l${-1.2 * r},${1.2 * r}l${-1.2 * r},${-1.2 * r}z`,
  ][place % 4];
}

// The values of one line that an axis makes room for: its levels, its usual runs and its pending ones, but no far outlier.
function fittingRange(points) {
  const values = points.map((point) => point.value).sort((a, b) => a - b);
  const outer = Math.floor(values.length * 0.02 + 0.5);
  const levels = (points[0].line.levels ?? []).filter(
    (each) => each.low <= points.at(-1).place && each.high > points[0].place,
  );
  const pending = points.filter((point) => point.step?.isPending);
  const usual = [
    values[outer],
    values.at(-1 - outer),
    ...levels.map(({ level }) => level),
    ...pending.map(({ value }) => value),
  ];
  const [low, high] = [Math.min(...usual), Math.max(...usual)];
  const reach = 1.5 * (high - low) || Math.abs(high);
  const near = values.filter((value) => value >= low - reach && value <= high + reach);
  const [least, most] = [Math.min(low, near[0]), Math.max(high, near.at(-1))];
  const spare = least < most ? 0 : Math.abs(most) / 20 || 1;
  return [least - spare, most + spare];
}

// Such a unit would take the plot's room if every tick had it.
function isLong(unit) {
  return unit.length > 4 && !Object.hasOwn(PAGE.scales, unit);
}

// Where twice the noise reaches, on either side of a level.
function noiseBand(line, level) {
  return [-2, 2].map((sigmas) => (line.in_logs ? level * Math.exp(sigmas * line.noise) : level + sigmas * line.noise));
}

function plotSeries(lines, hidden, view, chosen, width) {
  const runs = [...new Set(lines.flatMap((line) => line.points.map((point) => point.run)))];
  runs.sort((a, b) => a.sequence - b.sequence);
  const placeOf = new Map(runs.map((run, place) => [run, place]));
  const named = (name, otherwise) => placeOf.get(runs.find((run) => run.name === name)) ?? otherwise;
  const [first, last] = [named(view.from, 0), named(view.to, runs.length - 1)].sort((a, b) => a - b);
  const isInView = ({ run }) => placeOf.get(run) >= first && placeOf.get(run) <= last;
  const shown = lines.map((line) => (hidden.has(line.by_value) ? [] : line.points.filter(isInView)));
  const points = shown.flat().sort((a, b) => a.run.sequence - b.run.sequence);

  const ends = points.length ? shown.filter((own) => own.length).flatMap(fittingRange) : [0, 1];
  const spare = 0.08 * (Math.max(...ends) - Math.min(...ends));
  const [low, high] = [Math.min(...ends) - spare, Math.max(...ends) + spare];
  const values = ticks(low, high, 6, isLong(lines[0].unit) ? "" : lines[0].unit);
  const height = width < 500 ? 260 : 340;
  const left = 10 + LETTER_WIDTH * Math.max(...values.map((tick) => tick.text.length));
  const [right, top, bottom] = [width - PLOT_EDGE.right, PLOT_EDGE.top, height - PLOT_EDGE.bottom];
  const stride = (right - left) / (last - first + 1);
  const x = (run) => left + stride * (clamped(placeOf.get(run), first, last) - first + 0.5);
  const y = (value) => bottom - ((bottom - top) * (clamped(value, low, high) - low)) / (high - low);

  const drawing = svg("svg", { viewBox: `0 0 ${width} ${height}` });
  for (const { value, text } of values) {
    drawing.append(svg("line", { class: "grid", x1: left, x2: right, y1: y(value), y2: y(value) }));
    drawing.append(svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, text));
  }
  drawing.append(...spacedLabels(runLabels(runs.slice(first, last + 1), x), height - 6, width, 40));
  const radius = clamped(stride / 2, 1.6, 3.5);
  shown.forEach((own, place) => drawing.append(...drawnLine(own, place, x, y, stride, radius)));
  const steps = points
    .filter((point) => point.step)
    .sort((a, b) => b.step.size - a.step.size)
    .map(({ run, step }) => ({
      x: x(run) - stride / 2,
      text: step.change + (step.isPending ? " pending" : ""),
      tone: step.direction,
    }));
  for (const step of steps)
    drawing.append(svg("line", { class: `step ${step.tone}`, x1: step.x, x2: step.x, y1: top - 4, y2: bottom }));
  drawing.append(...spacedLabels(steps, top - 9, width, 6));
  if (points.includes(chosen))
    drawing.append(svg("circle", { class: "ring", cx: x(chosen.run), cy: y(chosen.value), r: 7 }));

  function nearest(pointer) {
    const box = drawing.getBoundingClientRect();
    const distance = (point) =>
      Math.hypot(box.left + x(point.run) - pointer.clientX, box.top + y(point.value) - pointer.clientY);
    return points.reduce((best, point) => (distance(point) < distance(best) ? point : best), points[0]);
  }
  return { drawing, runs, first, last, points, nearest, placeAt: (pixels) => first + (pixels - left) / stride - 0.5 };
}

function drawnLine(points, place, x, y, stride, radius) {
  if (!points.length) return [];
  const [{ line }, colour] = [points[0], lineColour(place)];
  const levels = (line.levels ?? []).flatMap(({ low, high, level }) => {
    const own = points.filter((point) => point.place >= low && point.place < high);
    if (!own.length) return [];
    const [x1, x2] = [x(own[0].run) - stride / 2, x(own.at(-1).run) + stride / 2];
    const [below, above] = noiseBand(line, level).map(y);
    return [
      svg("rect", { class: "band", x: x1, y: above, width: x2 - x1, height: below - above, fill: colour }),
      svg("line", { class: "level", x1, x2, y1: y(level), y2: y(level), stroke: colour }),
    ];
  });
  const thread = `M${points.map((point) => `${x(point.run)},${y(point.value)}`).join(" ")}`;
  const marks = points.map((point) => marker(place, x(point.run), y(point.value), radius)).join("");
  return [
    ...levels,
    svg("path", { class: "thread", d: thread, stroke: colour }),
    svg("path", { class: "points", d: marks, fill: colour }),
  ];
}

// Days, or the runs' names where they were all stored together, and so have times that say nothing.
function runLabels(runs, x) {
  const days = runs.map((run) => run.time.slice(0, 10));
  const texts = days[0] === days.at(-1) ? runs.map((run) => run.name) : days;
  return runs
    .map((run, place) => ({ x: x(run), text: texts[place] }))
    .filter((_, place) => texts[place] !== texts[place - 1]);
}

// Those labels that find room, `apart` from the ones before them.
function spacedLabels(labels, y, width, apart) {
  const taken = [];
  return labels.flatMap(({ x, text, tone }) => {
    const half = (LETTER_WIDTH * text.length) / 2;
    const middle = clamped(x, half, width - half);
    if (taken.some((other) => Math.abs(other.middle - middle) < other.half + half + apart)) return [];
    taken.push({ middle, half });
    return [svg("text", { class: tone ?? "", x: middle, y, "text-anchor": "middle" }, text)];
  });
}
