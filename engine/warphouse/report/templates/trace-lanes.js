// A GPU's events, as lanes.py packs them, and how they are drawn. Times are nanoseconds. A lane has a canvas, on which
// each level is a row. An event is {row, at}, where `at` is its place in the row's lists.
const ROW_HEIGHT = 17;
const RULER_HEIGHT = 20;
// How strong an event is that a search does not find.
const DIMMED = 0.25;
const BAR_FONT = "11px ui-monospace, Menlo, Consolas, 'Liberation Mono', monospace";

function lanesOf(gpu, allRows) {
  const rows = allRows.filter((row) => row.file_id === gpu.file_id && row.device === gpu.device);
  return [...Map.groupBy(rows, (row) => row.lane).values()].map((own) => {
    const lane = { name: own[0].lane_name, canvas: element("canvas") };
    lane.rows = own.map((row) => {
      const starts = runningSums(row.starts);
      return { lane, starts, ends: starts.map((start, at) => start + row.durations[at]), kinds: row.kinds };
    });
    return lane;
  });
}

// The row at a level of a lane. With no level, all rows of the lanes that have this word in their name.
function rowsNamed(lanes, { lane, level }) {
  if (level === undefined) return lanes.filter(({ name }) => name.includes(lane)).flatMap(({ rows }) => rows);
  return lanes.filter(({ name }) => name === lane).flatMap(({ rows }) => rows[Number(level)] ?? []);
}

function extentOf(rows, steps) {
  const starts = [...rows.map((row) => row.starts[0]), steps[0]?.from ?? Infinity];
  const ends = [...rows.flatMap((row) => row.ends), steps.at(-1)?.to ?? -Infinity];
  return { from: Math.min(...starts), to: ends.reduce((a, b) => Math.max(a, b)) };
}

// Of these rows' events within `reach` of an instant, the nearest, and of several that hold it the shortest.
function eventAt(rows, time, reach) {
  let [best, nearest, shortest] = [null, reach, Infinity];
  for (const row of rows) {
    row.starts.forEach((start, at) => {
      const [distance, length] = [Math.max(start - time, time + 1 - row.ends[at], 0), row.ends[at] - start];
      if (distance < nearest || (distance === nearest && length < shortest))
        [best, nearest, shortest] = [{ row, at }, distance, length];
    });
  }
  return best;
}

// A context in CSS pixels, on a canvas of the screen's own.
function cleared(canvas, width, height) {
  Object.assign(canvas, { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) });
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(context, { font: BAR_FONT, textBaseline: "middle" });
}

// `scene` has the `from`, `to` and `width` of the view, the stretches that are `kept`, the `kinds`, the `chosen` event,
// and the colours `ink` and `line`.
function drawRuler(canvas, scene) {
  const context = cleared(canvas, scene.width, RULER_HEIGHT);
  context.fillStyle = scene.ink;
  for (const { value, text } of ticks(scene.from / 1e9, scene.to / 1e9, Math.max(scene.width / 120, 4), "s")) {
    const x = xAt(value * 1e9, scene);
    context.fillRect(x, 4, 1, RULER_HEIGHT - 4);
    if (x + 4 + context.measureText(text).width < scene.width) context.fillText(text, x + 4, 10);
  }
}

function xAt(time, { from, to, width }) {
  return clamped(((time - from) * width) / (to - from), -2, width + 2);
}

function drawLane(lane, scene) {
  const height = lane.rows.length * ROW_HEIGHT;
  const context = cleared(lane.canvas, scene.width, height);
  hatchWhatIsLeftOut(context, height, scene);
  lane.rows.forEach((row, level) => drawRow(context, row, level * ROW_HEIGHT, scene));
  if (scene.chosen?.row.lane !== lane) return;
  const { row, at } = scene.chosen;
  const [left, right] = [xAt(row.starts[at], scene), xAt(row.ends[at], scene)];
  Object.assign(context, { globalAlpha: 1, strokeStyle: scene.ink, lineWidth: 2 });
  context.strokeRect(left, lane.rows.indexOf(row) * ROW_HEIGHT + 1, right - left, ROW_HEIGHT - 3);
}

function hatchWhatIsLeftOut(context, height, scene) {
  if (!scene.kept) return;
  context.strokeStyle = scene.line;
  for (let x = -height; x < scene.width; x += 8) {
    context.moveTo(x, height);
    context.lineTo(x + height, 0);
  }
  context.stroke();
  for (const [from, to] of scene.kept)
    context.clearRect(xAt(from, scene), 0, xAt(to, scene) - xAt(from, scene), height);
}

// Events that are narrower than a pixel share it, and it is as strong as they fill it.
function drawRow(context, row, top, scene) {
  const letterWidth = context.measureText("0").width;
  const [filled, fillers] = [new Float32Array(scene.width + 1), []];
  for (let at = 0; at < row.starts.length && row.starts[at] < scene.to; at++) {
    if (row.ends[at] < scene.from) continue;
    const [kind, left, right] = [scene.kinds[row.kinds[at]], xAt(row.starts[at], scene), xAt(row.ends[at], scene)];
    if (right - left < 1) {
      const pixel = clamped(Math.floor(left), 0, scene.width);
      filled[pixel] += right - left;
      if (!fillers[pixel]?.isMatch) fillers[pixel] = kind;
      continue;
    }
    Object.assign(context, { fillStyle: kind.colour, globalAlpha: kind.isMatch === false ? DIMMED : 1 });
    context.fillRect(left, top, right - left - (right - left > 4 ? 0.7 : 0), ROW_HEIGHT - 1);
    const letters = Math.floor((right - Math.max(left, 0) - 6) / letterWidth);
    if (letters < 4) continue;
    const onBar = kind.series === "compute" ? "#fff" : "#0d1117";
    Object.assign(context, { fillStyle: kind.isMatch === false ? scene.ink : onBar, globalAlpha: 1 });
    context.fillText(cutTo(kind.label, letters), Math.max(left, 0) + 3, top + ROW_HEIGHT / 2);
  }
  fillers.forEach((kind, pixel) => {
    // A short activity must be seen, but the latency between kernels must not look like idling.
    const faintest = kind.kind === "idle" ? 0.06 : 0.3;
    const strength = kind.isMatch ? 1 : clamped(filled[pixel], faintest, 1) * (kind.isMatch === false ? DIMMED : 1);
    Object.assign(context, { fillStyle: kind.colour, globalAlpha: strength });
    context.fillRect(pixel, top, kind.isMatch ? 2 : 1, ROW_HEIGHT - 1);
  });
}

// It ends before a number rather than within it.
function cutTo(text, letters) {
  return text.length <= letters ? text : `${text.slice(0, letters).replace(/[\d.]+$|.$/, "")}…`;
}
