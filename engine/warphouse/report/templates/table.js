// The page holds every table's rows, as tables.py packs them. Filter, sort and download cover all of a table's rows,
// and only those that the reader scrolls to are drawn.
const ROWS_AT_ONCE = 50;
const LONGEST_NAME = 72;
const LONGEST_PROSE = 160;

async function unpacked(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const tables = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
  for (const table of Object.values(tables)) {
    const texts = [];
    const spelled = (column) => column.map((cell) => (typeof cell === "number" ? texts[cell] : texts[texts.push(cell) - 1]));
    table.csv = table.csv.map(spelled);
    table.heading = table.csv.map((column) => column.shift());
    for (const column of table.shown) Object.assign(column, { texts: spelled(column.texts), full: spelled(column.full) });
    table.rows = [...table.csv[0].keys()];
  }
  return tables;
}

function asCsv(table, rows) {
  const quoted = (cell) => (/[",\n\r]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const lines = [table.heading, ...rows.map((row) => table.csv.map((column) => column[row]))];
  return lines.map((cells) => `${cells.map(quoted).join(",")}\n`).join("");
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function drawnCell(column, row) {
  const text = column.texts[row];
  const full = column.full[row] ?? text;
  let short = text;
  // The middle of a name goes, as names tend to differ at their ends.
  if (column.full.length && text.length > LONGEST_NAME) short = `${text.slice(0, LONGEST_NAME - 29)}…${text.slice(-28)}`;
  if (column.isProse && text.length > LONGEST_PROSE) short = `${text.slice(0, LONGEST_NAME).replace(/ \S*$/, "")}…`;
  const plain = column.links[row] ? Object.assign(element("a", short), { href: column.links[row], rel: "noreferrer" }) : short;
  const cell = element("td", full === short ? plain : element("details", element("summary", short), element("code", full)));
  cell.className = column.numbers !== null ? "n" : column.isVerdict ? text : short.length > 26 ? "long" : "";
  return cell;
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

// Returns a function that gives the rows that pass the filters, in their order, and the filters' words.
function enableTable(card, table) {
  const [box, body, filter, verdict] = [".rows", "tbody", "input", "select"].map((part) => card.querySelector(part));
  const verdicts = table.shown.find((column) => column.isVerdict)?.texts;
  const count = (rows) => rows.length.toLocaleString("en");
  let ordered = table.rows;
  let passing = ordered;
  let searched;

  function drawMore() {
    for (const row of passing.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE)) {
      body.append(element("tr", ...table.shown.map((column) => drawnCell(column, row))));
    }
    const isCut = body.rows.length < passing.length;
    card.querySelector(".printed").textContent = isCut ? `The first ${count(body.rows)} of ${count(passing)} rows.` : "";
  }

  function update() {
    const words = filter?.value.toLowerCase().split(/\s+/).filter(Boolean) ?? [];
    const textOf = (row) => table.shown.map(({ texts, full }) => `${texts[row]} ${full[row] ?? ""}`).join(" ").toLowerCase();
    if (words.length) searched ??= table.rows.map(textOf);
    const hasVerdict = (row) => !verdict?.value || verdicts[row] === verdict.value;
    passing = ordered.filter((row) => hasVerdict(row) && words.every((word) => searched[row].includes(word)));
    body.replaceChildren();
    drawMore();
    const some = passing.length < table.rows.length ? `${count(passing)} of ` : "";
    if (filter) card.querySelector(".count").textContent = `${some}${count(table.rows)} rows`;
  }

  function restart() {
    box.scrollTop = 0;
    update();
  }

  const headings = [...card.querySelectorAll("th")];
  headings.forEach((heading, index) => heading.addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    ordered = sorted(table, table.shown[index], sign);
    restart();
  }));
  for (const name of new Set(verdict ? verdicts.filter(Boolean) : [])) {
    verdict.add(new Option(`${name} (${count(verdicts.filter((each) => each === name))})`, name));
  }
  for (const control of [filter, verdict]) control?.addEventListener("input", restart);
  box.addEventListener("scroll", () => box.scrollTop + 2 * box.clientHeight > box.scrollHeight && drawMore());
  update();
  return () => ({ rows: passing, words: `${verdict?.value ?? ""} ${filter?.value ?? ""}` });
}
