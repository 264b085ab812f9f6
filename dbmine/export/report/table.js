// The table of rules, its download, and the groups side by side.

const PAGE_ROWS = 20, COMPARED_RULES = 15, COMPARED_GROUPS = 6;
const DETAILS = new Set(["antecedent_count", "consequent_count", "baskets", "conviction", "cpir", "joint_count", "normal_count", "exact", "direction"]);
for (const name of has("evidence") ? ["support", "lift", "coverage", "leverage"] : ["expected_count"]) DETAILS.add(name);

const tableColumns = [
  { name: "If", kind: "side", side: left, values: everyRule.map((rule) => left(rule).text) },
  { name: "Then", kind: "side", side: right, values: everyRule.map(thenText) },
  ...data.columns,
  { name: "In words", kind: "words", values: data.sentences },
];
const listing = { rules: [], sorted: [], by: null, descending: true, page: 0 };
const isEmpty = new Map(tableColumns.map((column) => [column, everyRule.length > 0 && column.values.every((cell) => cell === null)]));
const shownColumns = () => tableColumns.filter((column) => byId("all-columns").checked || !(DETAILS.has(column.name) || isEmpty.get(column)));

function listRules(rules) {
  const { by, descending } = listing;
  const order = (a, b) => {
    const [first, second] = [by.values[a], by.values[b]];
    if (first === null || second === null) return (first === null) - (second === null);
    return (first < second ? -1 : first > second ? 1 : 0) * (descending ? -1 : 1);
  };
  Object.assign(listing, { rules, sorted: by ? rules.slice().sort(order) : rules, page: 0 });
  drawRows();
}

// Sorting leaves the headings in place, so that the keyboard's focus stays where it was.
function heading(column) {
  const button = element("button", { title: MEANINGS[column.name] ?? "" }, spaced(column.name));
  const cell = element("th", { className: column.numeric ? "number" : "" }, button);
  const mark = () => cell.setAttribute("aria-sort", listing.descending ? "descending" : "ascending");
  if (listing.by === column) mark();
  button.onclick = () => {
    listing.descending = listing.by === column ? !listing.descending : Boolean(column.numeric);
    listing.by = column;
    for (const other of cell.parentNode.children) other.removeAttribute("aria-sort");
    mark();
    listRules(listing.rules);
  };
  return cell;
}

function ruleCell(column, rule) {
  const isNegative = column.side && (column.side(rule).negated || (column.side === right && isApart(rule)));
  const className = column.numeric ? "number" : `${column.kind ?? ""}${isNegative ? " negated" : ""}`;
  const cell = element("td", { className }, formatted(column.values[rule], column.name in MEANINGS));
  cell.dataset.label = spaced(column.name);
  return cell;
}

function drawRows() {
  const first = listing.page * PAGE_ROWS, rules = listing.sorted.slice(first, first + PAGE_ROWS);
  const row = (rule) => element("tr", { className: isDropped(rule) ? "dropped" : "" }, ...shownColumns().map((column) => ruleCell(column, rule)));
  byId("rules").tBodies[0].replaceChildren(...rules.map(row));
  byId("table-note").textContent = rules.length
    ? `${whole(first + 1)} to ${whole(first + rules.length)} of ${counted(listing.sorted.length)}. Click a heading to sort.`
    : "No rules to show.";
  byId("previous").disabled = listing.page === 0;
  byId("next").disabled = first + PAGE_ROWS >= listing.sorted.length;
}

// Text that a spreadsheet would run as a formula gets a leading apostrophe.
function csvCell(cell) {
  if (typeof cell !== "string") return cell ?? "";
  const isFormula = /^\s*[=+\-@]|^[\t\r]/.test(cell) && Number.isNaN(Number(cell));
  return `"${isFormula ? "'" : ""}${cell.replaceAll('"', '""')}"`;
}

function download() {
  const line = (cells) => `${cells.map(csvCell).join(",")}\r\n`;
  const lines = listing.sorted.map((rule) => line(tableColumns.map((column) => column.values[rule])));
  const file = new Blob(["\ufeff", line(tableColumns.map((column) => column.name)), ...lines], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: "rules.csv" }).click();
}

function drawGroups(rules) {
  const { shown, note } = byGroup(rules, COMPARED_GROUPS);
  const key = (rule) => `${data.antecedent[rule]} ${data.consequent[rule]} ${isApart(rule)}`;
  const found = shown.map(([, own]) => new Map(own.map((rule) => [key(rule), rule])));
  const leading = new Map(); // Each group in turn gives its next strongest rule.
  for (let place = 0; place < COMPARED_RULES; place++) {
    for (const [, own] of shown) if (place < own.length && leading.size < COMPARED_RULES) leading.set(key(own[place]), own[place]);
  }
  const cell = (rule) => element("td", { className: "number" }, rule === undefined ? "not listed" : formatted(value(LIFT, rule)));
  byId("groups").replaceChildren(
    element("tr", {}, element("th", {}, "If"), element("th", {}, "Then"), ...shown.map(([name]) => element("th", { className: "number" }, name))),
    ...[...leading].map(([name, rule]) =>
      element("tr", {}, element("td", {}, left(rule).text), element("td", {}, thenText(rule)), ...found.map((own) => cell(own.get(name)))),
    ),
  );
  byId("groups-note").textContent = `The ${spaced(LIFT)} of each group's strongest rules. A rule that is not listed may still hold there.${note}`;
}

function setUpTable() {
  const drawHeadings = () => byId("rules").tHead.replaceChildren(element("tr", {}, ...shownColumns().map(heading)));
  drawHeadings();
  byId("all-columns").onchange = () => (drawHeadings(), drawRows());
  byId("download").onclick = download;
  for (const [id, step] of [["previous", -1], ["next", 1]]) byId(id).onclick = () => ((listing.page += step), drawRows());
  for (const name of Object.keys(MEANINGS).filter((name) => has(name))) {
    byId("glossary").append(element("dt", {}, spaced(name)), element("dd", {}, MEANINGS[name]));
  }
}
