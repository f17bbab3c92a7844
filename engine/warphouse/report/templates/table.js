// The page holds every table's rows, as tables.py packs them. Filter, sort and download cover all of a table's rows,
// and only those that the reader scrolls to are drawn.
const ROWS_AT_ONCE = 50;

function spelledOut(table) {
  const texts = [];
  const spelled = (column) =>
    column.map((cell) => (typeof cell === "number" ? texts[cell] : texts[texts.push(cell) - 1]));
  table.csv = table.csv.map(spelled);
  table.heading = table.csv.map((column) => column.shift());
  for (const column of table.shown) Object.assign(column, { texts: spelled(column.texts), full: spelled(column.full) });
  return Object.assign(table, { histories: spelled(table.histories), rows: [...table.csv[0].keys()] });
}

function asCsv(table, rows) {
  const quoted = (cell) => (/[",\n\r]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const lines = [table.heading, ...rows.map((row) => table.csv.map((column) => column[row]))];
  return lines.map((cells) => `${cells.map(quoted).join(",")}\n`).join("");
}

function drawnCell(column, row) {
  const [text, full] = [column.texts[row], column.full[row] ?? column.texts[row]];
  const opened = () => element("details", {}, element("summary", {}, text), element("code", {}, full));
  const className =
    column.numbers !== null ? "n" : column.heading === "verdict" ? text : text.length > 26 ? "long" : "";
  const cell = element("td", { className }, full === text ? link({ text, address: column.links[row] }) : opened());
  cell.classList.toggle("pinned", column.heading === "change");
  return cell;
}

function historyCell(address, trendOf) {
  if (!address) return element("td");
  return element("td", {}, element("a", { className: "trend", href: address, ariaLabel: "History" }, trendOf(address)));
}

// Empty cells come last either way.
function sorted(table, column, sign) {
  const byText = new Intl.Collator(undefined, { numeric: true }).compare;
  const { texts } = column;
  const numbers = table.csv[column.numbers]?.map((cell) => Number(cell.replace("inf", "Infinity")));
  return table.rows.toSorted((a, b) => {
    if (!texts[a] || !texts[b]) return !texts[a] - !texts[b];
    return sign * (numbers ? numbers[a] - numbers[b] : byText(texts[a], texts[b]));
  });
}

// Tab stops at one of a table's headings and links, and the arrow keys lead on from there.
function enableArrowKeys(box) {
  box.querySelector("th button").tabIndex = 0;
  box.addEventListener("keydown", (event) => {
    const controls = [...box.querySelectorAll("button, a, summary")];
    const at = controls.indexOf(event.target);
    if (at < 0 || event.altKey) return;
    const [before, after] = [controls.slice(0, at).reverse(), controls.slice(at + 1)];
    const own = event.target.closest("th, td");
    const inColumn = (control) => control.closest("th, td").cellIndex === own.cellIndex;
    const inOtherRow = (control) => control.closest("tr") !== own.parentElement;
    const along = (others) => others.find(inColumn) ?? others.find(inOtherRow);
    const next = { ArrowLeft: before[0], ArrowRight: after[0], ArrowUp: along(before), ArrowDown: along(after) }[
      event.key
    ];
    if (!next) return;
    event.preventDefault();
    next.focus();
  });
}

// Gives `chosen`, for the rows that pass the filters and those filters' words, and `show`, for a view of the page.
function enableTable(card, table, trendOf) {
  const [box, body, filter, choice] = [".rows", "tbody", "input", "select"].map((part) => card.querySelector(part));
  const choices = table.shown[choice?.dataset.column]?.texts ?? [];
  let ordered = table.rows;
  let passing = ordered;
  let searched;

  function drawMore() {
    for (const row of passing.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE)) {
      const line = element("tr", {}, ...table.shown.map((column) => drawnCell(column, row)));
      if (table.histories.length) line.prepend(historyCell(table.histories[row], trendOf));
      for (const control of line.querySelectorAll("a, summary")) control.tabIndex = -1;
      body.append(line);
    }
    const cut = `The first ${counted(body.rows.length)} of ${counted(passing.length)} rows.`;
    card.querySelector(".printed").textContent = body.rows.length < passing.length ? cut : "";
  }

  function update() {
    const words = wordsOf(filter?.value ?? "");
    const textOf = (row) =>
      table.shown
        .map(({ texts, full }) => `${texts[row]} ${full[row] ?? ""}`)
        .join(" ")
        .toLowerCase();
    if (words.length) searched ??= table.rows.map(textOf);
    const isChosen = (row) => !choice?.value || choices[row] === choice.value;
    passing = ordered.filter((row) => isChosen(row) && words.every((word) => searched[row].includes(word)));
    body.replaceChildren();
    drawMore();
    const some = passing.length < table.rows.length ? `${counted(passing.length)} of ` : "";
    if (filter) card.querySelector(".count").textContent = `${some}${counted(table.rows.length)} rows`;
  }

  function restart() {
    box.scrollTop = 0;
    update();
  }

  function show(view) {
    if (view.table !== card.id) return false;
    if (filter) filter.value = "";
    if (choice) choice.value = choices.includes(view.only) ? view.only : "";
    restart();
    return true;
  }

  const headings = [...card.querySelectorAll("th")];
  headings.forEach((heading, index) =>
    heading.addEventListener("click", () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      ordered = sorted(table, table.shown[index], sign);
      restart();
    }),
  );
  if (table.histories.length) headings[0].before(element("th", { scope: "col", className: "history" }, "history"));
  for (const [name, own] of Map.groupBy(choices.filter(Boolean), String)) {
    choice.add(new Option(`${name} (${counted(own.length)})`, name));
  }
  for (const control of [filter, choice]) control?.addEventListener("input", restart);
  box.addEventListener("scroll", () => box.scrollTop + 2 * box.clientHeight > box.scrollHeight && drawMore());
  body.addEventListener("click", ({ target }) => {
    if (!target.closest("a, details") && getSelection().isCollapsed)
      target.closest("tr")?.querySelector(".trend")?.click();
  });
  enableArrowKeys(box);
  update();
  return { show, chosen: () => ({ rows: passing, words: `${choice?.value ?? ""} ${filter?.value ?? ""}` }) };
}
