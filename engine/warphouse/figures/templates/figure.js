// Every figure calls the column behind its legend "series", so hiding one is a filter on its rows.
function enableFigure(card, { spec }, themes) {
  const target = card.querySelector(".chart");
  const datasets = Object.entries(spec.datasets).map(([name, rows]) => [name, JSON.parse(rows)]);
  const names = new Set(datasets.flatMap(([, rows]) => rows.map((row) => row.series)).filter(Boolean));
  const hidden = new Set();
  const buttons = new Map();
  let view;
  let drawing = Promise.resolve();

  async function draw() {
    const shown = datasets.map(([name, rows]) => [name, rows.filter((row) => !hidden.has(row.series))]);
    const theme = document.documentElement.dataset.theme;
    const themed = { ...spec, datasets: Object.fromEntries(shown), config: themes[theme] };
    view?.finalize();
    view = await vegaEmbed(document.createElement("div"), themed, { actions: false, renderer: "svg", tooltip: { theme } });
    target.replaceChildren(view.view.container());
    target.style.setProperty("--drawn", `${target.querySelector("svg").getAttribute("width")}px`);
    view.view.addEventListener("click", (event, item) => {
      if (item?.mark.role?.startsWith("legend") && buttons.has(item.datum?.value)) toggle(item.datum.value);
    });
    for (const label of target.querySelectorAll(".role-legend-label text")) {
      label.style.pointerEvents = "all";
      if (hidden.has(label.__data__.datum.value)) label.style.textDecoration = "line-through";
    }
    for (const symbol of target.querySelectorAll(".role-legend-symbol path")) symbol.style.pointerEvents = "all";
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
  return redraw;
}
