(() => {
  "use strict";
  const { themes, blocks } = JSON.parse(document.getElementById("data").textContent);
  const root = document.documentElement;
  const redraws = [];

  function enableTable(card) {
    const body = card.querySelector("tbody");
    const rows = [...body.rows];
    const headings = [...card.querySelectorAll("th")];
    const byText = new Intl.Collator(undefined, { numeric: true }).compare;
    headings.forEach((heading, index) => heading.addEventListener("click", () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const order = (cell) => Number(cell.dataset.order.replace("inf", "Infinity"));
      body.append(...[...rows].sort((first, second) => {
        const [a, b] = [first.cells[index], second.cells[index]];
        if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent;
        return sign * (a.dataset.order ? order(a) - order(b) : byText(a.textContent, b.textContent));
      }));
    }));
    const filter = card.querySelector("input");
    filter?.addEventListener("input", () => {
      const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
      for (const row of rows) {
        const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
        row.hidden = !words.every((word) => text.includes(word));
      }
      const shown = rows.filter((row) => !row.hidden).length;
      card.querySelector(".count").textContent = words.length ? `${shown} of ${rows.length} rows` : "";
    });
  }

  function enableTools(card, csv) {
    card.querySelector("[data-csv]").addEventListener("click", () => {
      const href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
      Object.assign(document.createElement("a"), { href, download: `${card.id}.csv` }).click();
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

  for (const [id, block] of Object.entries(blocks)) {
    const card = document.getElementById(id);
    if (block.figure) redraws.push(enableFigure(card, block.figure, themes));
    else enableTable(card);
    enableTools(card, block.csv);
  }
  for (const control of document.querySelectorAll("button[hidden], input[hidden]")) control.hidden = false;
  const preference = matchMedia("(prefers-color-scheme: dark)");
  preference.addEventListener("change", () => setTheme(preference.matches));
  document.getElementById("theme").addEventListener("click", () => setTheme(root.dataset.theme !== "dark"));
  setTheme(preference.matches);
})();
