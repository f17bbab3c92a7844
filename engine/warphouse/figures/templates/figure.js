// A copy of a Vega-Lite document whose panels are `factor` times as wide.
function stretched(spec, factor) {
  const grid = ["concat", "hconcat", "vconcat"].find((kind) => spec[kind]);
  if (grid) return { ...spec, [grid]: spec[grid].map((part) => stretched(part, factor)) };
  return { ...spec, width: Math.floor(spec.width * factor) };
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
// Every figure calls the column behind its legend "series", so hiding one is a filter on its rows.
function enableFigure(card, figure, themes) {
  const target = card.querySelector(".chart");
  const datasets = Object.entries(figure.datasets).map(([name, rows]) => [name, JSON.parse(rows)]);
  const names = new Set(datasets.flatMap(([, rows]) => rows.map((row) => row.series)).filter(Boolean));
  const hidden = new Set();
  const buttons = new Map();
  let view, room;
  let drawing = Promise.resolve();

  async function embed(spec) {
    const shown = datasets.map(([name, rows]) => [name, rows.filter((row) => !hidden.has(row.series))]);
    const theme = document.documentElement.dataset.theme;
    const themed = { padding: 2, ...spec, datasets: Object.fromEntries(shown), config: themes[theme] };
    const options = { actions: false, renderer: "svg", tooltip: { theme }, patch: hoverOnlyOnTooltips };
    view?.finalize();
    view = await vegaEmbed(document.createElement("div"), themed, options);
    return Number(view.view.container().querySelector("svg").getAttribute("width"));
  }

  async function draw() {
    room = target.clientWidth;
    const layout = figure.layouts.find((each) => each.width <= room) ?? figure.layouts.at(-1);
    // A layout's width is an estimate. The panels give up whatever its axes and labels take beyond that.
    let plots = layout.plots + (layout.fills ? room - layout.width : 0);
    for (let tries = 0; tries < 3; tries++) {
      const excess = (await embed(stretched(layout.spec, plots / layout.plots))) - room;
      if (excess <= 0) break;
      plots = Math.max(plots - excess - 2, layout.plots / 2);
    }
    target.replaceChildren(view.view.container());
    view.view.addEventListener("click", (event, item) => {
      if (item?.mark.role?.startsWith("legend") && buttons.has(item.datum?.value)) toggle(item.datum.value);
    });
    for (const label of target.querySelectorAll(".role-legend-label text")) {
      if (hidden.has(label.__data__.datum.value)) label.style.textDecoration = "line-through";
    }
  }
  const redraw = () => (drawing = drawing.then(draw));
  function toggle(name) {
    if (!hidden.delete(name)) hidden.add(name);
    buttons.get(name).setAttribute("aria-pressed", !hidden.has(name));
    redraw();
  }
  for (const name of names.size > 1 ? names : []) {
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
