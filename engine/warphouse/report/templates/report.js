(async () => {
  "use strict";
  const root = document.documentElement;
  // The cards that follow the address, and what draws anew in another theme.
  const followers = new Map();
  const redraws = [];

  async function unpacked(packed) {
    const bytes = await new Response(Uint8Array.from(atob(packed), (character) => character.charCodeAt(0))).blob();
    return new Response(bytes.stream().pipeThrough(new DecompressionStream("deflate"))).json();
  }

  // `chosen` gives the rows to download, and the words that say which they are.
  function enableTools(card, name, table, chosen) {
    card.querySelector("[data-csv]").addEventListener("click", () => {
      const { rows, words } = chosen();
      const href = URL.createObjectURL(new Blob([asCsv(table, rows)], { type: "text/csv" }));
      const telling = `${document.querySelector("h1").textContent.slice(0, 60)} ${name} ${words}`.toLowerCase();
      const download = `${telling
        .match(/[\p{L}\p{N}_]+/gu)
        .join("-")
        .slice(0, 160)}.csv`;
      element("a", { href, download }).click();
    });
    card.querySelector("[data-copy]").addEventListener("click", () => {
      const code = card.querySelector("pre code");
      getSelection().selectAllChildren(code);
      // Where the clipboard is closed to a local file, the text is at least selected.
      navigator.clipboard?.writeText(code.textContent).catch(() => {});
    });
  }

  function enable(card, { kind, name, figure }, content) {
    if (kind === "series") {
      followers.set(card, enableSeries(card, linesOf));
    } else if (kind === "trace") {
      followers.set(card, enableTrace(card, content));
      redraws.push(followers.get(card).draw);
    } else if (kind === "figure") {
      const table = spelledOut(content);
      redraws.push(enableFigure(card, figure, PAGE.themes));
      enableTools(card, name, table, () => ({ rows: table.rows, words: "" }));
    } else {
      const table = spelledOut(content);
      followers.set(card, enableTable(card, table, trendOf));
      enableTools(card, name, table, followers.get(card).chosen);
    }
  }

  function trendOf(address) {
    const { series, run } = viewIn(address);
    return trend(linesOf(series), run);
  }

  // Every card shows what the address says of it, and the page goes to the one that it is about.
  function goToAddress() {
    const view = viewIn(location.hash);
    const [card] = [...followers.keys()].filter((each) => followers.get(each).show(view));
    showTooltip();
    card?.scrollIntoView();
    card?.querySelector(".stage, .rows").focus({ preventScroll: true });
  }

  async function setTheme(dark) {
    const theme = (root.dataset.theme = dark ? "dark" : "light");
    document.getElementById("theme").setAttribute("aria-pressed", dark);
    for (const redraw of redraws) {
      await redraw();
      await new Promise((resume) => setTimeout(resume));
    }
    root.dataset.drawn = theme;
  }

  const bulk = await unpacked(PAGE.bulk);
  const ofSeries = Object.keys(PAGE.blocks).find((id) => PAGE.blocks[id].kind === "series");
  const linesOf = ofSeries && seriesIn(bulk[ofSeries]);
  for (const [id, block] of Object.entries(PAGE.blocks)) enable(document.getElementById(id), block, bulk[id]);
  for (const place of document.querySelectorAll("[data-trend]")) place.append(trendOf(place.dataset.trend));
  for (const control of document.querySelectorAll(":is(button, input, select)[hidden]")) control.hidden = false;

  addEventListener("hashchange", goToAddress);
  // A link also leads to its card for a second time, when the address stays as it is.
  addEventListener("click", ({ target }) => target.closest?.("a[href^='#']")?.hash === location.hash && goToAddress());
  const preference = matchMedia("(prefers-color-scheme: dark)");
  preference.addEventListener("change", () => setTheme(preference.matches));
  document.getElementById("theme").addEventListener("click", () => setTheme(root.dataset.theme !== "dark"));
  goToAddress();
  await setTheme(preference.matches);
})();
