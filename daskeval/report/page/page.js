// Brings the page to life: tables that sort, search and fit, and the threshold slider. Text is only ever set as text.
"use strict";

const PAPER = 660; // the pixels that a table has on A4 or Letter
const COMPACT = 700; // with less room than this, a table is set closer
const NUMBER = /((?:(?<![\p{L}\d])-)?\d+(?:\.\d+)?(?:e[-+]\d+)?|<(?=-?\d))/u; // the dashes in a date are no signs

const make = (name, properties) => Object.assign(document.createElement(name), properties);
const spell = (value) => value.toLocaleString("en-US", { maximumFractionDigits: value < 100 ? 2 : 0 });
const alphabet = new Intl.Collator("en");
const cellText = (cell) => cell.firstChild?.textContent ?? "";

// A cell as words and numbers in turn, or null if it has no value. A range such as <18 or [18, 30) goes by its start.
function sortKey(cell) {
  const text = cellText(cell);
  if (["", "n/a", "(missing)"].includes(text)) return null;
  if (!cell.classList.contains("text")) {
    const unit = { ms: 0.001, min: 60 }[text.split(" ").at(-1)] ?? 1;
    return ["", parseFloat(text.replace(/[,<]/g, "")) * unit];
  }
  const parts = text.replace(/=?(<|>=|\[)(?=-?\d)/g, (_, mark) => (mark === "<" ? " <" : " ")).split(NUMBER);
  const numberOf = (part) => (part === "<" ? -Infinity : Number(part));
  return parts.map((part, at) => (at % 2 ? numberOf(part) : part));
}

function compare(a, b, sign) {
  if (!a || !b) return !a - !b; // what has no value stays last
  for (let at = 0; at < Math.min(a.length, b.length); at++) {
    const order = at % 2 ? a[at] - b[at] : alphabet.compare(a[at], b[at]);
    if (order) return sign * order;
  }
  return sign * (a.length - b.length);
}

// A row with what it is searched by: its names alone, and as COLUMN=NAME.
function searchable(row, headings) {
  const cells = [...row.querySelectorAll(".text")];
  const plain = cells.map(cellText).join(" ").toLowerCase();
  const conditions = cells.map((cell) => cell.title || `${headings[cell.cellIndex]}=${cellText(cell)}`);
  const named = conditions.join(" ").toLowerCase();
  return { row, plain, named, words: new Set([...plain.split(/[\s,=]+/), ...named.split(/[\s,]+/)]) };
}

// Each word of a query is taken whole if any row has it whole, so that DE does not find "desktop".
function matches(entries, query) {
  const words = query.toLowerCase().replace(/\s*=\s*/g, "=").split(/[\s,]+/).filter(Boolean);
  return words.reduce((kept, word) => {
    const hasWhole = (entry) => entry.words.has(word);
    const hasPart = (entry) => entry.plain.includes(word) || (word.includes("=") && entry.named.includes(word));
    return kept.filter(entries.some(hasWhole) ? hasWhole : hasPart);
  }, entries);
}

function enliven(listing, refit) {
  const body = listing.querySelector("tbody");
  const heads = [...listing.querySelectorAll("th")];
  const headings = heads.map((head) => head.textContent);
  const pageLength = Number(listing.dataset.page);
  const entries = [...body.rows].map((row) => searchable(row, headings));
  const search = make("input", { type: "search", placeholder: "Search", ariaLabel: "Search this table" });
  const status = make("span", { role: "status" });
  const more = make("button", { textContent: "Show more" });
  const footer = make("div", { className: "more" });
  let limit = pageLength;

  function show() {
    const matching = matches(entries, search.value);
    const shown = matching.slice(0, limit).map((entry) => entry.row);
    for (const row of shown) row.hidden = false;
    body.replaceChildren(...shown);
    more.hidden = shown.length === matching.length;
    const among = search.value ? ` that match, among the ${spell(entries.length)} on this page` : "";
    status.textContent = search.value || !more.hidden ? `${spell(shown.length)} of ${spell(matching.length)}${among}` : "";
    refit();
  }

  heads.forEach((head, column) => {
    head.replaceChildren(make("button", { textContent: headings[column] }));
    head.addEventListener("click", () => {
      const sign = head.ariaSort === "ascending" ? -1 : 1;
      for (const other of heads) other.ariaSort = null;
      head.ariaSort = sign > 0 ? "ascending" : "descending";
      listing.querySelector(".order")?.replaceChildren(`Sorted by ${headings[column]}, ${head.ariaSort}.`);
      for (const entry of entries) entry.key = sortKey(entry.row.cells[column]);
      entries.sort((a, b) => compare(a.key, b.key, sign));
      show();
    });
  });
  search.addEventListener("input", () => ((limit = pageLength), show()));
  more.addEventListener("click", () => ((limit *= 4), show()));
  if (entries.length > 5) listing.querySelector(".bar").append(search);
  footer.append(status, more);
  listing.querySelector(".scroll").after(footer);
  show();
}

// A panel is a run of columns, from `start` to before `end`, that is shown beside the first.
function showPanel(table, { start, end }) {
  for (const row of table.rows) {
    [...row.cells].forEach((cell, column) => (cell.hidden = column > 0 && (column < start || column >= end)));
  }
}

// Returns the width of each column, when all are shown and as narrow as they can be.
function leastWidths(table) {
  showPanel(table, { start: 1, end: Infinity });
  table.classList.add("narrowest");
  const widths = [...table.rows[0].cells].map((cell) => cell.getBoundingClientRect().width);
  table.classList.remove("narrowest");
  return widths;
}

// Takes as many columns as fit in `room`, and at least one.
function panelFrom(start, widths, room) {
  let end = start + 1;
  let used = widths[0] + widths[start];
  while (end < widths.length && (used += widths[end]) <= room) end++;
  return { start, end };
}

// Shows only whole columns. A screen has buttons that lead to the others, and paper has them all, panel under panel.
function fitColumns(listing) {
  const frame = listing.querySelector(".scroll");
  const tables = [...frame.children];
  const back = make("button", { onclick: () => (starts.pop(), refit()) });
  const forward = make("button", { onclick: () => (starts.push(panel.end), refit()) });
  const turner = make("div", { className: "turner" });
  const starts = [1]; // of each panel that the reader has turned to
  let panel;

  function refit(isPrinting = printer.matches) {
    frame.querySelectorAll(".continued").forEach((copy) => copy.remove());
    const room = Math.min(frame.clientWidth, isPrinting ? PAPER : Infinity);
    frame.classList.toggle("compact", room < COMPACT);
    const measured = tables.map(leastWidths);
    const widths = measured[0].map((_, column) => Math.max(...measured.map((own) => own[column])));
    if (panelFrom(1, widths, room).end >= widths.length) starts.length = 1;
    panel = panelFrom(isPrinting ? 1 : starts.at(-1), widths, room);
    for (const table of tables) showPanel(table, panel);
    while (isPrinting && panel.end < widths.length) {
      panel = panelFrom(panel.end, widths, room);
      for (const copy of tables.map((table) => table.cloneNode(true))) {
        copy.className = "continued";
        showPanel(frame.appendChild(copy), panel);
      }
    }
    offer(back, panel.start - 1, (count) => `‹ ${count}`);
    offer(forward, widths.length - panel.end, (count) => `${count} ›`);
  }

  function offer(button, columns, worded) {
    button.hidden = columns < 1;
    button.textContent = worded(columns === 1 ? "1 more column" : `${columns} more columns`);
  }

  const printer = matchMedia("print");
  printer.addEventListener("change", () => refit());
  addEventListener("resize", () => refit());
  addEventListener("beforeprint", () => refit(true));
  addEventListener("afterprint", () => refit(false));
  turner.append(back, forward);
  frame.before(turner);
  return refit;
}

// Marks a point on a figure, or a vertical line if there is no y.
function cursorOn(kind) {
  const picture = document.querySelector(`svg[data-kind="${kind}"]`);
  if (!picture) return () => {};
  const cursor = picture.appendChild(document.createElementNS(picture.namespaceURI, "path"));
  cursor.classList.add("cursor");
  const [across, up] = [picture.dataset.x, picture.dataset.y].map((scale) => scale.split(" ").map(Number));
  const pixel = ([start, end, first, last], value) =>
    first + Math.min(Math.max((value - start) / (end - start), 0), 1) * (last - first);
  return (x, y) => {
    const shape = y === undefined ? `${up[2]}V${up[3]}` : `${pixel(up, y) - 4}a4 4 0 1 0 0.01 0z`;
    cursor.setAttribute("d", isNaN(x + (y ?? 0)) ? "M0 0" : `M${pixel(across, x)} ${shape}`);
  };
}

function slide(card) {
  const stops = JSON.parse(card.dataset.stops);
  const input = card.querySelector("input");
  const [roc, pr, scores] = ["roc", "pr", "scores"].map(cursorOn);
  const write = (name, text) => (card.querySelector(`[data-name="${name}"]`).textContent = text);

  // A threshold in the fewest digits, from four up, that tell it from its neighbours.
  function briefly(stop) {
    const [before, own, after] = [stop - 1, stop, stop + 1].map((at) => stops[at]?.[0]);
    let digits = 4;
    const rounded = (threshold) => Number(threshold?.toPrecision(digits));
    while (digits < 17 && [before, after].map(rounded).includes(rounded(own))) digits++;
    return rounded(own) === own ? String(own) : `about ${rounded(own)}`;
  }

  function update() {
    const [threshold, tp, fp, fn, tn] = stops[input.value];
    const all = tp + fp + fn + tn;
    const rates = {
      precision: tp / (tp + fp),
      recall: tp / (tp + fn),
      fpr: fp / (fp + tn),
      f1: (2 * tp) / (2 * tp + fp + fn),
      accuracy: (tp + tn) / all,
      flagged: (tp + fp) / all,
    };
    write("threshold", briefly(Number(input.value)));
    input.ariaValueText = input.title = String(threshold);
    for (const [name, count] of Object.entries({ tp, fp, fn, tn })) write(name, spell(count));
    for (const [name, rate] of Object.entries(rates)) {
      const decimals = Math.max(4, Math.ceil(-Math.log10(Math.min(rate, 1 - rate) || 1))); // never round to 0 or 1
      write(name, isNaN(rate) ? "n/a" : rate.toFixed(decimals));
    }
    roc(rates.fpr, rates.recall);
    pr(rates.recall, rates.precision);
    scores(threshold);
  }

  input.addEventListener("input", update);
  card.hidden = false;
  update();
}

// Resting on a legend's entry picks out the lines of its colour.
function spotlight(key) {
  const all = [...key.closest("figure").querySelectorAll(".series")];
  const colour = (series) => series.getAttribute("color");
  const others = all.filter((series) => colour(series) !== colour(key.querySelector("svg")));
  key.addEventListener("pointerenter", () => others.forEach((series) => series.classList.add("muted")));
  key.addEventListener("pointerleave", () => others.forEach((series) => series.classList.remove("muted")));
}

for (const listing of document.querySelectorAll(".listing")) {
  const refit = fitColumns(listing);
  if (listing.dataset.page) enliven(listing, refit);
  else refit();
}
document.querySelectorAll(".slider").forEach(slide);
document.querySelectorAll(".legend li").forEach(spotlight);
