// A layout's Vega-Lite document with the figure's marks in its panels, which are `factor` times as wide.
function filled(layout, figure, factor) {
  const [marks, counts] = [[...figure.marks.layer], [...figure.markCounts]];
  const fill = (spec) =>
    spec.concat
      ? { ...spec, concat: spec.concat.map(fill) }
      : { ...spec, width: Math.floor(spec.width * factor), layer: marks.splice(0, counts.shift()) };
  // Where all marks have the same rows, Altair names those once.
  return { ...fill(layout.spec), ...(figure.marks.data && { data: figure.marks.data }) };
}

// Lines, bands and labels that say nothing of their own let the pointer through to the points beneath.
function hoverOnlyOnTooltips(group) {
  for (const mark of group.marks ?? []) {
    if (mark.type === "group") hoverOnlyOnTooltips(mark);
    else if (!mark.encode?.update?.tooltip) mark.interactive = false;
  }
  return group;
}

// Draws a figure in the card's ".chart", in the widest of its layouts that fits. Gives the function that draws it anew.
// `figure.legends` has the column of each name in a legend, so hiding one is a filter on the rows.
function enableFigure(card, figure, themes) {
  const target = card.querySelector(".chart");
  const datasets = Object.entries(figure.datasets).map(([name, rows]) => [name, JSON.parse(rows)]);
  const hasRows = ([name, column]) => datasets.some(([, rows]) => rows.some((row) => row[column] === name));
  const drawn = Object.entries(figure.legends).filter(hasRows);
  // A name that is alone in its legend has nothing to make room for.
  const columns = new Map(
    drawn.filter(([name, column]) => drawn.some((other) => other[1] === column && other[0] !== name)),
  );
  const hidden = new Set();
  const buttons = new Map();
  let view, room;
  let drawing = Promise.resolve();

  async function embed(spec) {
    const isShown = (row) => ![...hidden].some((name) => row[columns.get(name)] === name);
    const shown = datasets.map(([name, rows]) => [name, rows.filter(isShown)]);
    const theme = document.documentElement.dataset.theme;
    const themed = { padding: 2, ...spec, datasets: Object.fromEntries(shown), config: themes[theme] };
    const options = {
      mode: "vega-lite",
      actions: false,
      renderer: "svg",
      tooltip: { theme },
      patch: hoverOnlyOnTooltips,
    };
    view?.finalize();
    view = await vegaEmbed(document.createElement("div"), themed, options);
    return Number(view.view.container().querySelector("svg").getAttribute("width"));
  }

  async function draw() {
    room = target.clientWidth;
    const layout = figure.layouts.find((each) => each.width <= room) ?? figure.layouts.at(-1);
    // A layout's width is an estimate. The panels give or take whatever its axes and labels differ from that.
    let plots = layout.plots + (figure.fills ? room - layout.width : 0);
    for (let tries = 0; tries < 3; tries++) {
      const excess = (await embed(filled(layout, figure, plots / layout.plots))) - room;
      if (excess <= 0 && (excess > -0.05 * room || tries || !figure.fills)) break;
      plots = Math.max(plots - excess - 2, layout.plots / 2);
    }
    target.replaceChildren(view.view.container());
    for (const entry of target.querySelectorAll(".role-legend-label text, .role-legend-symbol path")) {
      const name = entry.__data__.datum.value;
      if (!columns.has(name)) continue;
      entry.classList.add("toggles");
      entry.addEventListener("click", () => toggle(name));
      if (hidden.has(name)) entry.style.textDecoration = "line-through";
    }
  }
  const redraw = () => (drawing = drawing.then(draw));
  function toggle(name) {
    if (!hidden.delete(name)) hidden.add(name);
    buttons.get(name)?.setAttribute("aria-pressed", !hidden.has(name));
    redraw();
  }
  // For the keyboard.
  for (const name of [...columns.keys()].filter((each) => columns.get(each) === "series")) {
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: name });
    button.setAttribute("aria-pressed", true);
    button.addEventListener("click", () => toggle(name));
    buttons.set(name, button);
    card.querySelector(".series").append(button);
  }
  let resizing;
  new ResizeObserver(() => {
    clearTimeout(resizing);
    resizing = setTimeout(() => view && target.clientWidth !== room && redraw(), 200);
  }).observe(target);
  return redraw;
}
