(async () => {
  "use strict";
  const { themes, blocks, rows } = JSON.parse(document.getElementById("data").textContent);
  const root = document.documentElement;
  const redraws = [];

  // `chosen` gives the rows to download, and the words that say which they are.
  function enableTools(card, name, table, chosen) {
    card.querySelector("[data-csv]").addEventListener("click", () => {
      const { rows, words } = chosen();
      const href = URL.createObjectURL(new Blob([asCsv(table, rows)], { type: "text/csv" }));
      const telling = `${document.querySelector("h1").textContent.slice(0, 60)} ${name} ${words}`.toLowerCase();
      const download = `${telling.match(/[\p{L}\p{N}_]+/gu).join("-").slice(0, 160)}.csv`;
      Object.assign(document.createElement("a"), { href, download }).click();
    });
    card.querySelector("[data-copy]").addEventListener("click", () => {
      const code = card.querySelector("pre code");
      getSelection().selectAllChildren(code);
      // Where the clipboard is closed to a local file, the text is at least selected.
      navigator.clipboard?.writeText(code.textContent).catch(() => {});
    });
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

  const tables = await unpacked(rows);
  for (const [id, block] of Object.entries(blocks)) {
    const [card, table] = [document.getElementById(id), tables[id]];
    if (block.figure) redraws.push(enableFigure(card, block.figure, themes));
    const chosen = block.figure ? () => ({ rows: table.rows, words: "" }) : enableTable(card, table);
    enableTools(card, block.name, table, chosen);
  }
  for (const link of document.querySelectorAll("[data-verdict]")) {
    link.addEventListener("click", () => {
      const verdict = document.querySelector("#changes select");
      if (!verdict) return;
      verdict.value = link.dataset.verdict;
      verdict.dispatchEvent(new Event("input"));
    });
  }
  for (const control of document.querySelectorAll(":is(button, input, select)[hidden]")) control.hidden = false;
  const preference = matchMedia("(prefers-color-scheme: dark)");
  preference.addEventListener("change", () => setTheme(preference.matches));
  document.getElementById("theme").addEventListener("click", () => setTheme(root.dataset.theme !== "dark"));
  setTheme(preference.matches);
})();
