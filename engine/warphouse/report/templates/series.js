// The history's series, as series.py packs them, and the card that explores them. A series has a line for each machine.
const TREND_RUNS = 60;

// Gives a function from a series' name to its lines, each with its points.
function seriesIn(packed) {
  const runs = new Map(packed.runs.map((run) => [run.sequence, run]));
  const lines = Map.groupBy(JSON.parse(packed.lines), (line) => line.name);
  const steps = Map.groupBy(packed.steps, (step) => step.series);

  function withPoints(line) {
    const stepAt = new Map((steps.get(line.name) ?? []).map((step) => [step.sequence, step]));
    line.points ??= runningSums(line.gaps)
      .map((sequence, place) => ({
        line,
        place,
        run: runs.get(sequence),
        value: line.values[place],
        step: stepAt.get(sequence),
      }))
      .filter((point) => point.value !== null);
    return line;
  }
  return (name = lines.keys().next().value) => lines.get(name)?.map(withPoints);
}

function pointOf(lines, runName) {
  return lines.flatMap((line) => line.points).find((point) => point.run.name === runName);
}

// A small line of the latest runs, which reaches back to before the run in the address, and marks where that begins.
function trend(lines, runName) {
  const marked = pointOf(lines, runName);
  const all = (marked?.line ?? lines[0]).points;
  const from = marked ? all.indexOf(marked) : all.length - 1;
  const first = Math.max(Math.min(all.length - TREND_RUNS, from - Math.max(10, (all.length - from) >> 2)), 0);
  const points = all.slice(first);
  const [low, high] = fittingRange(points);
  const places = points.map(
    (point, at) =>
      `${(100 * at) / Math.max(points.length - 1, 1)},${(20 * (high - clamped(point.value, low, high))) / (high - low)}`,
  );
  const paths = [places, places.slice(Math.max(from - first - 1, 0))].map((own) =>
    svg("path", { d: `M${own.join(" ")}h0` }),
  );
  return svg("svg", { viewBox: "0 0 100 20", preserveAspectRatio: "none", "aria-hidden": true }, ...paths);
}

function stepText({ change, direction, isPending }) {
  return `the level changes here: ${change}, ${direction}${isPending ? ", pending" : ""}`;
}

function pointFacts({ line, run, value }) {
  return [quantity(value, line.unit), `run ${run.name}`, `${run.time} UTC`, line.by_value ?? run.machine].filter(
    Boolean,
  );
}

function noiseText({ noise, in_logs: inLogs, unit }) {
  if (noise === null) return "";
  return `, noise ±${inLogs ? `${(100 * Math.expm1(noise)).toFixed(noise < 0.001 ? 2 : 1)}%` : quantity(noise, unit)}`;
}

// Gives `show`, for a view of the page. The view has a `series`, the runs `from` and `to`, a chosen `run`, and the
// machines to `hide`.
function enableSeries(card, linesOf) {
  const [stage, chosenText, legend] = [".stage", ".chosen", ".series"].map((part) => card.querySelector(part));
  const firstOnPage = viewIn(document.querySelector(".board .name a")?.hash ?? "#").series;
  let view, lines, plot;

  function draw() {
    const hidden = new Set(JSON.parse(view.hide ?? "[]"));
    const chosen = pointOf(lines, view.run);
    plot = plotSeries(lines, hidden, view, chosen, stage.clientWidth);
    stage.replaceChildren(plot.drawing);
    legend.replaceChildren(...lines.map((line, place) => legendEntry(line, place, hidden)));
    card.querySelector("[data-reset]").disabled = !(view.from || view.to);
    chosenText.replaceChildren(...(chosen ? describe(chosen) : []));
  }

  function describe(point) {
    const { run, step } = point;
    const commit = run.commit ? [" · commit ", link(run.commit)] : [];
    const brought = step?.commits ? [", from ", link(step.commits)] : [];
    return [pointFacts(point).join(" · "), ...commit, ...(step ? [` · ${stepText(step)}`, ...brought] : [])];
  }

  function legendEntry(line, place, hidden) {
    const words = `${line.by_value ? `${line.by_value}: ` : ""}${counted(line.points.length)} runs${noiseText(line)}`;
    const swatch = svg(
      "svg",
      { class: "swatch", viewBox: "-6 -6 12 12" },
      svg("path", { d: marker(place, 0, 0, 5), fill: lineColour(place) }),
    );
    if (lines.length === 1) return element("span", { className: "count" }, swatch, words);
    const button = element("button", { type: "button" }, swatch, words);
    button.setAttribute("aria-pressed", !hidden.has(line.by_value));
    button.addEventListener("click", () => {
      if (!hidden.delete(line.by_value)) hidden.add(line.by_value);
      change({ hide: hidden.size ? JSON.stringify([...hidden]) : undefined });
      legend.children[place].focus();
    });
    return button;
  }

  function change(changes) {
    remember((view = { ...view, ...changes }));
    draw();
  }

  // To these places among the series' runs.
  function zoom(from, to) {
    const [first, last] = [from, to].map((place) => clamped(Math.round(place), 0, plot.runs.length - 1));
    const isWhole = first === 0 && last === plot.runs.length - 1;
    if (last > first) change({ from: !isWhole && plot.runs[first].name, to: !isWhole && plot.runs[last].name });
  }

  function show(asked) {
    lines = linesOf(asked.series ?? firstOnPage) ?? linesOf(firstOnPage);
    view = { series: lines[0].name };
    const isKnown = asked.series === view.series;
    if (isKnown) view = { ...asked, hide: isJsonList(asked.hide) ? asked.hide : undefined };
    const { label, metric, subject, better, unit } = lines[0];
    card.querySelector(".caption").textContent = `${label} · ${metric}`;
    card.querySelector(".about").textContent = [
      asked.series && !isKnown && "This page has no history of the case that the link names, so it shows another.",
      subject !== label && `${subject}.`,
      isLong(unit) && `In ${unit}.`,
      better && `${better === "lower" ? "Lower" : "Higher"} is better.`,
    ]
      .filter(Boolean)
      .join(" ");
    draw();
    return Boolean(asked.series);
  }

  const range = element("div", { className: "range" });
  enableGestures(stage, {
    hover(pointer) {
      const point = pointer && plot.nearest(pointer);
      const more = point
        ? [point.run.commit && `commit ${point.run.commit.text}`, point.step && stepText(point.step)]
        : [];
      showTooltip(point ? [...pointFacts(point), ...more] : [], pointer);
    },
    tap: (pointer) => change({ run: plot.nearest(pointer)?.run.name }),
    drag(from, to) {
      Object.assign(range.style, { left: `${Math.min(from, to)}px`, width: `${Math.abs(to - from)}px` });
      stage.append(range);
    },
    drop(from, to) {
      range.remove();
      if (to !== undefined) zoom(plot.placeAt(Math.min(from, to)), plot.placeAt(Math.max(from, to)));
    },
    key(name) {
      const at = plot.points.findIndex((point) => point.run.name === view.run);
      const [span, middle] = [plot.last - plot.first, plot.runs.findIndex((run) => run.name === view.run)];
      const around = (reach) => (middle < 0 ? (plot.first + plot.last) / 2 : middle) + reach * span;
      const step = (by) =>
        change({ run: plot.points.at(at < 0 ? -1 : clamped(at + by, 0, plot.points.length - 1))?.run.name });
      return {
        left: () => step(-1),
        right: () => step(1),
        in: () => zoom(around(-0.25), around(0.25)),
        out: () => zoom(around(-1), around(1)),
        reset: () => zoom(0, Infinity),
      }[name];
    },
  });
  card.querySelector("[data-reset]").addEventListener("click", () => zoom(0, Infinity));
  card.hidden = false;
  whenResized(stage, draw);
  return { show };
}

function isJsonList(text) {
  try {
    return Array.isArray(JSON.parse(text));
  } catch {
    return false;
  }
}
