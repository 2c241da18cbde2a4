// Brings the page to life: sorting, searching and the threshold slider. Text is only ever set as text.
"use strict";

const make = (name, properties) => Object.assign(document.createElement(name), properties);
const spell = (value) => value.toLocaleString("en-US", { maximumFractionDigits: value < 100 ? 2 : 0 });
const alphabet = new Intl.Collator("en", { numeric: true });

function sortKey(cell) {
  const text = cell.firstChild?.textContent ?? "";
  if (cell.classList.contains("text")) return text;
  const unit = { ms: 0.001, min: 60 }[text.split(" ").at(-1)] ?? 1;
  return parseFloat(text.replace(/[,<]/g, "")) * unit;
}

function compare(a, b, sign) {
  if (typeof a === "string") return sign * (Number(a) - Number(b) || alphabet.compare(a, b));
  return isNaN(a) - isNaN(b) || sign * (a - b) || 0; // what is undefined stays last
}

function enliven(listing) {
  const body = listing.querySelector("tbody");
  const heads = [...listing.querySelectorAll("th")];
  const pageLength = Number(listing.dataset.page);
  const textOf = (row) => [...row.querySelectorAll(".text")].map((cell) => cell.textContent).join("\n");
  const entries = [...body.rows].map((row) => ({ row, text: textOf(row).toLowerCase() }));
  const search = make("input", { type: "search", placeholder: "Search", ariaLabel: "Search this table" });
  const status = make("span", { role: "status" });
  const more = make("button", { textContent: "Show more" });
  const footer = make("div", { className: "more" });
  let limit = pageLength;

  function show() {
    const words = search.value.toLowerCase().split(/\s+/);
    const matching = entries.filter((entry) => words.every((word) => entry.text.includes(word)));
    const shown = matching.slice(0, limit).map((entry) => entry.row);
    for (const row of shown) row.hidden = false;
    body.replaceChildren(...shown);
    more.hidden = shown.length === matching.length;
    const among = search.value ? ` that match, among the ${spell(entries.length)} on this page` : "";
    status.textContent = search.value || !more.hidden ? `${spell(shown.length)} of ${spell(matching.length)}${among}` : "";
  }

  heads.forEach((head, column) => {
    head.replaceChildren(make("button", { textContent: head.textContent }));
    head.addEventListener("click", () => {
      const sign = head.ariaSort === "ascending" ? -1 : 1;
      for (const other of heads) other.ariaSort = null;
      head.ariaSort = sign > 0 ? "ascending" : "descending";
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
    write("threshold", (input.ariaValueText = String(threshold)));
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

document.querySelectorAll("[data-page]").forEach(enliven);
document.querySelectorAll(".slider").forEach(slide);
document.querySelectorAll(".legend li").forEach(spotlight);
