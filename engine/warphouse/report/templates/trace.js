// The card that explores a run's timeline.
const SHORTEST_VIEW_NS = 100;
const LONGEST_TOOLTIP_NAME = 200;
// Gestures that follow each other this closely are one entry for Back.
const SETTLING_MS = 250;

// Gives `show`, for a view of the page, and `draw`. The view has a `trace`, its `gpu`, a `step` or the times `from` and
// `to`, the words to `find`, and the `lane` and the time `at` which an event is chosen.
function enableTrace(card, packed) {
  const [stage, chosenText, search] = [".stage", ".chosen", "input"].map((part) => card.querySelector(part));
  const [gpuChoice, stepChoice] = card.querySelectorAll("select");
  const [allRows, kinds] = [JSON.parse(packed.rows), JSON.parse(packed.kinds)];
  const ruler = element("canvas", { className: "ruler" });
  let gpu, rows, whole, from, to, chosen, settling;

  function chooseGpu(next) {
    if (gpu === next) return;
    gpu = next;
    gpu.lanes ??= lanesOf(gpu, allRows);
    gpu.typical = typicalStep(gpu.steps.filter((step) => isKept(step, gpu)));
    rows = gpu.lanes.flatMap((lane) => lane.rows);
    whole = extentOf(rows, gpu.steps);
    chosen = null;
    gpuChoice.value = gpu.name;
    stepChoice.replaceChildren(new Option("whole trace", ""), ...stepOptions(gpu));
    stage.replaceChildren(
      ruler,
      ...gpu.lanes.map((lane) => element("div", { className: "lane" }, lane.name, lane.canvas)),
    );
  }

  function draw() {
    const style = getComputedStyle(card);
    const [ink, line] = ["--ink", "--line"].map((name) => style.getPropertyValue(name));
    const scene = {
      from,
      to,
      width: stage.clientWidth,
      kept: packed.isWhole ? null : gpu.kept,
      kinds,
      chosen,
      ink,
      line,
    };
    drawRuler(ruler, scene);
    for (const lane of gpu.lanes) drawLane(lane, scene);
    const step = stepInTheMiddle();
    stepChoice.value = step && to - from < 2 * lengthOf(step) ? step.step : "";
  }

  function describe() {
    const matches = search.value.trim() ? matching() : null;
    const lines = matches ? [element("span", {}, matchesText(matches, kinds, chosen))] : [];
    if (chosen) lines.push(eventLine(chosen, kinds));
    // A kernel's whole name may need scrolling.
    chosenText.tabIndex = chosen ? 0 : -1;
    chosenText.replaceChildren(...(lines.length ? lines : ["Click or tap an event to read it."]));
    card.querySelector("[data-next]").disabled = !matches?.length;
  }

  // Within the trace. Says whether the view has moved.
  function look(start, end) {
    const length = clamped(end - start, SHORTEST_VIEW_NS, Math.max(whole.to - whole.from, SHORTEST_VIEW_NS));
    const first = Math.round(clamped((start + end - length) / 2, whole.from, whole.to - length));
    const hasMoved = first !== from || first + Math.round(length) !== to;
    [from, to] = [first, first + Math.round(length)];
    return hasMoved;
  }

  const lookAround = (start, end, share) => look(start - share * (end - start), end + share * (end - start));
  const lookAtStep = (step) => lookAround((step ?? whole).from, (step ?? whole).to, 0.02);
  const lookAtChosen = () => chosen && lookAround(chosen.row.starts[chosen.at], chosen.row.ends[chosen.at], 0.6);
  const stepNamed = (name) => gpu.steps.find((step) => String(step.step) === name);
  const stepInTheMiddle = () => gpu.steps.find((step) => 2 * step.from <= from + to && from + to < 2 * step.to);
  const timeAt = (x) => from + ((to - from) * x) / stage.clientWidth;

  // After the reader's own change, which the address then follows.
  function changed(hasMoved = true) {
    draw();
    clearTimeout(settling);
    const event = chosen && {
      lane: chosen.row.lane.name,
      level: chosen.row.lane.rows.indexOf(chosen.row),
      at: chosen.row.starts[chosen.at],
    };
    settling = setTimeout(remember, SETTLING_MS, {
      trace: packed.run,
      gpu: gpu.name,
      from,
      to,
      find: search.value,
      ...event,
    });
    return hasMoved;
  }

  function choose(event, { zoom }) {
    chosen = event;
    if (zoom) lookAtChosen();
    describe();
    changed();
  }

  function find(text) {
    const words = wordsOf((search.value = text));
    for (const kind of kinds) {
      kind.isMatch = words.length ? words.every((word) => kind.name.toLowerCase().includes(word)) : undefined;
    }
  }

  // By their start.
  function matching() {
    const found = rows.flatMap((row) => row.kinds.flatMap((kind, at) => (kinds[kind].isMatch ? [{ row, at }] : [])));
    return found.sort((a, b) => a.row.starts[a.at] - b.row.starts[b.at]);
  }

  function nextMatch(by) {
    const matches = matching();
    const place = placeAmong(matches, chosen);
    const inView = Math.max(
      matches.findIndex(({ row, at }) => row.starts[at] >= from),
      0,
    );
    if (matches.length) choose(matches.at(place < 0 ? inView : (place + by) % matches.length), { zoom: true });
  }

  function neighbour(by) {
    const event = chosen
      ? { row: chosen.row, at: chosen.at + by }
      : eventAt(rows.slice(0, 1), (from + to) / 2, Infinity);
    const start = event.row.starts[event.at];
    if (start === undefined) return;
    if (start > to || event.row.ends[event.at] < from) look(start - (to - from) / 2, start + (to - from) / 2);
    choose(event, { zoom: false });
  }

  function under(pointer) {
    const lane = gpu.lanes.find(({ canvas }) => canvas.getBoundingClientRect().bottom > pointer.clientY);
    const box = lane?.canvas.getBoundingClientRect();
    const row = lane?.rows[Math.floor((pointer.clientY - box.top) / ROW_HEIGHT)];
    const reach = timeAt(pointer.pointerType === "touch" ? 12 : 3) - from;
    return row ? eventAt([row], timeAt(pointer.clientX - box.left), reach) : null;
  }

  function zoom(factor, x = stage.clientWidth / 2) {
    const [at, least] = [timeAt(x), SHORTEST_VIEW_NS / (to - from)];
    return changed(look(at - (at - from) * Math.max(factor, least), at + (to - at) * Math.max(factor, least)));
  }

  const fitStep = () => changed(lookAtStep(stepInTheMiddle()));
  const pan = (pixels) => changed(look(timeAt(pixels), timeAt(stage.clientWidth + pixels)));

  function show(asked) {
    const view = asked.trace === packed.run ? asked : {};
    clearTimeout(settling);
    chooseGpu(
      packed.gpus.find(({ name }) => name === view.gpu) ?? packed.gpus.find(({ isFirst }) => isFirst) ?? packed.gpus[0],
    );
    chosen = eventAt(rowsNamed(gpu.lanes, view), Number(view.at), 1);
    if (Number(view.to) > Number(view.from)) look(Number(view.from), Number(view.to));
    else if (chosen) lookAtChosen();
    else lookAtStep(stepNamed(view.step) ?? gpu.typical);
    find(view.find ?? "");
    describe();
    draw();
    return view === asked;
  }

  enableGestures(stage, {
    hover(pointer) {
      const event = pointer && under(pointer);
      const { name, facts } = event ? eventFacts(event, kinds) : {};
      showTooltip(event ? [cutTo(name, LONGEST_TOOLTIP_NAME), ...facts] : [], pointer);
    },
    tap: (pointer) => choose(under(pointer), { zoom: false }),
    drag: (_, x, previous) => pan(previous - x),
    drop() {},
    zoom,
    pan,
    key: (name) =>
      ({
        left: () => pan(-stage.clientWidth / 5),
        right: () => pan(stage.clientWidth / 5),
        in: () => zoom(0.5),
        out: () => zoom(2),
        reset: fitStep,
        previous: () => neighbour(-1),
        next: () => neighbour(1),
        fit: () => choose(chosen, { zoom: true }),
      })[name],
  });
  stage.addEventListener("dblclick", () => choose(chosen, { zoom: true }));
  stepChoice.addEventListener("change", () => {
    lookAtStep(stepNamed(stepChoice.value));
    choose(null, { zoom: false });
  });
  card.querySelector("[data-reset]").addEventListener("click", fitStep);
  gpuChoice.addEventListener("change", () => {
    const step = stepChoice.value;
    chooseGpu(packed.gpus[gpuChoice.selectedIndex]);
    lookAtStep(step ? (stepNamed(step) ?? gpu.typical) : null);
    choose(null, { zoom: false });
  });
  search.addEventListener("input", () => {
    find(search.value);
    choose(null, { zoom: false });
  });
  search.addEventListener("keydown", ({ key, shiftKey }) => key === "Enter" && nextMatch(shiftKey ? -1 : 1));
  card.querySelector("[data-next]").addEventListener("click", () => nextMatch(1));
  for (const button of card.querySelectorAll("[data-zoom]"))
    button.addEventListener("click", () => zoom(Number(button.dataset.zoom)));

  for (const kind of kinds) kind.colour = packed.colours[kind.series];
  for (const [series, colour] of Object.entries(packed.colours)) {
    const swatch = element("span", { className: "swatch" });
    swatch.style.background = colour;
    if (kinds.some((kind) => kind.series === series))
      card.querySelector(".key").append(element("span", {}, swatch, series));
  }
  gpuChoice.append(...packed.gpus.map(({ name }) => new Option(name, name)));
  card.hidden = false;
  whenResized(stage, draw);
  return { show, draw };
}
