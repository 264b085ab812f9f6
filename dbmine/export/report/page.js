"use strict";

const MOST_POINTS = 3000, MOST_ITEMS = 26, MOST_LINKS = 60, PAGE_ROWS = 25, LISTED = 8;
const BLUE = "#2563a8", RED = "#b3421a", GREY = "#9aa5b1", GREEN = "#1b7f5c";
const DETAILS = new Set([
  "antecedent_count", "consequent_count", "baskets", "conviction", "cpir", "joint_count", "expected_count",
  "normal_count", "exact",
]);

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const columns = new Map(data.columns.map((column) => [column.name, column]));
for (const column of data.columns.filter((column) => column.numeric)) {
  column.values = column.values.map((value) => (value === "inf" ? Infinity : value === "-inf" ? -Infinity : value));
}
const sides = data.sides.map(([text, negated, items]) => ({ text, negated, items }));
const left = (rule) => sides[data.antecedent[rule]];
const right = (rule) => sides[data.consequent[rule]];
const value = (name, rule) => columns.get(name).values[rule];
const sentence = (rule) => `If ${left(rule).text}, then ${right(rule).text}`;
const everyRule = data.antecedent.map((_, rule) => rule); // Strongest first, by leverage.
const textColumns = data.columns.filter((column) => !column.numeric);
const searchable = everyRule.map((rule) =>
  [left(rule).text, right(rule).text, ...textColumns.map((column) => column.values[rule])].join("\n").toLowerCase(),
);
const state = { matching: everyRule, sorted: everyRule, sortedBy: null, descending: true, page: 0 };

const whole = (number) => number.toLocaleString("en");
const counted = (number) => `${whole(number)} ${number === 1 ? "rule" : "rules"}`;

function formatted(cell) {
  if (typeof cell !== "number") return cell ?? "";
  if (!Number.isFinite(cell)) return cell > 0 ? "∞" : "-∞";
  if (Number.isInteger(cell)) return whole(cell);
  return Math.abs(cell) >= 1 ? cell.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 }) : cell.toPrecision(3);
}

function element(tag, text, className) {
  return Object.assign(document.createElement(tag), { textContent: text ?? "", className: className ?? "" });
}

// Plotly reads tags and %{fields} in its labels.
const inert = (text) => text.replace(/[&<>%]/g, (character) => `&#${character.charCodeAt(0)};`);
const clipped = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

function hover(rule) {
  const facts = ["support", "confidence", "lift"].map((name) => `${name} ${formatted(value(name, rule))}`);
  return `If ${inert(clipped(left(rule).text, 90))}<br>then ${inert(clipped(right(rule).text, 90))}<br>${facts.join(", ")}`;
}

function draw(id, traces, layout) {
  const base = { margin: { l: 56, r: 12, t: 12, b: 44 }, showlegend: false, hovermode: "closest", font: { family: "system-ui, sans-serif" } };
  Plotly.react(id, traces, { ...base, ...layout }, { displaylogo: false, responsive: true, modeBarButtons: [["toImage", "resetScale2d"]] });
}

const axis = (text, more) => ({ title: { text }, gridcolor: "#e8ecf0", zeroline: false, ...more });

function points(rules, x, y, marker, more) {
  const along = (name) => rules.map((rule) => value(name, rule));
  return { type: "scatter", mode: "markers", x: along(x), y: along(y), text: rules.map(hover), hoverinfo: "text", marker, ...more };
}

// The strongest half of what can be drawn, and an even sample of the rest.
function drawable(rules) {
  if (rules.length <= MOST_POINTS) return rules;
  const half = MOST_POINTS / 2, step = (rules.length - half) / half;
  return [...rules.slice(0, half), ...Array.from({ length: half }, (_, n) => rules[half + Math.floor(n * step)])];
}

const sampleNote = (shown, all) =>
  shown.length < all.length ? ` Showing ${whole(shown.length)} of ${counted(all.length)}: the strongest, and a sample of the rest.` : "";

function drawScatter() {
  const shown = drawable(state.matching).slice().sort((a, b) => value("lift", a) - value("lift", b));
  const lifts = shown.map((rule) => value("lift", rule));
  const marker = {
    color: lifts, cmin: lifts[0], cmax: lifts[Math.floor(lifts.length * 0.9)], colorscale: "Viridis", reversescale: true,
    size: shown.length > 500 ? 6 : 10, opacity: 0.85, colorbar: { title: { text: "lift" }, thickness: 12, outlinewidth: 0 },
  };
  const supports = shown.map((rule) => value("support", rule));
  const type = Math.max(...supports) > 20 * Math.min(...supports) ? "log" : "linear";
  draw("scatter", [points(shown, "support", "confidence", marker)], {
    xaxis: axis("support: share of baskets", { type, dtick: type === "log" ? "D2" : undefined, tickformat: "~%" }),
    yaxis: axis("confidence: how often it holds", { tickformat: "~%" }),
  });
  byId("scatter-note").textContent = `Each point is a rule.${sampleNote(shown, state.matching)}`;
}

function strongestLinks() {
  const links = new Map(), neighbours = new Map();
  let used = 0;
  for (const rule of state.matching) {
    const fresh = [...left(rule).items, ...right(rule).items].filter((item) => !neighbours.has(item));
    if (used && (neighbours.size + fresh.length > MOST_ITEMS || links.size >= MOST_LINKS || used >= MOST_POINTS)) break;
    used += 1;
    for (const item of fresh) neighbours.set(item, []);
    const avoids = left(rule).negated !== right(rule).negated;
    for (const from of left(rule).items) {
      for (const to of right(rule).items) {
        links.set(`${from} ${to} ${avoids}`, { from, to, avoids });
        neighbours.get(from).push(to);
        neighbours.get(to).push(from);
      }
    }
  }
  return { links: [...links.values()], neighbours, used };
}

function drawNetwork() {
  const { links, neighbours, used } = strongestLinks();
  // Walking the links puts items that go together side by side on the circle.
  const angles = new Map();
  const place = (item) => {
    if (angles.has(item)) return;
    angles.set(item, (2 * Math.PI * (angles.size + 0.5)) / neighbours.size);
    neighbours.get(item).forEach(place);
  };
  [...neighbours.keys()].forEach(place);
  // Equal steps in height, so that labels near the top and bottom do not collide.
  const y = (item) => Math.abs((2 * angles.get(item)) / Math.PI - 2) - 1;
  const x = (item) => Math.sqrt(1 - 0.9 * y(item) ** 2) * (angles.get(item) < Math.PI ? 1 : -1);
  const items = [...angles.keys()];
  const nodes = {
    type: "scatter", mode: "markers+text", x: items.map(x), y: items.map(y), cliponaxis: false,
    text: items.map((item) => inert(clipped(data.items[item], 24))), textposition: items.map((item) => (x(item) > 0 ? "middle right" : "middle left")),
    hovertext: items.map((item) => inert(data.items[item])), hoverinfo: "text",
    marker: { color: BLUE, opacity: 1, size: items.map((item) => 7 + 2 * Math.sqrt(Math.min(neighbours.get(item).length, 25))) },
  };
  const annotations = links.map(({ from, to, avoids }) => ({
    ax: x(from), ay: y(from), x: x(to), y: y(to), axref: "x", ayref: "y", text: "", arrowhead: 2, arrowsize: 1.3,
    arrowwidth: 1.1, arrowcolor: avoids ? RED : "#6b7c8f", opacity: 0.7, standoff: 8, startstandoff: 6,
  }));
  draw("network", [nodes], {
    annotations, margin: { l: 0, r: 0, t: 8, b: 8 },
    xaxis: { visible: false, range: [-2.1, 2.1] }, yaxis: { visible: false, range: [-1.08, 1.08] },
  });
  const which = used < state.matching.length ? `the strongest ${whole(used)} of ${counted(state.matching.length)}` : counted(used);
  byId("network-note").textContent = `Arrows from ${which}.${links.some((link) => link.avoids) ? " Red means avoidance." : ""}`;
}

function drawFront() {
  const shown = drawable(state.matching);
  const marker = { color: shown.map((rule) => value("comprehensibility", rule)), coloraxis: "coloraxis", size: 10, opacity: 0.85 };
  draw("front", [points(shown, "coverage", "confidence", marker), points(shown, "coverage", "interestingness", marker, { xaxis: "x2", yaxis: "y2" })], {
    coloraxis: { colorscale: "Viridis", reversescale: true, colorbar: { title: { text: "comprehensibility", side: "right" }, thickness: 12, outlinewidth: 0 } },
    xaxis: axis("coverage: share of the consequent explained", { domain: [0, 0.46] }), yaxis: axis("confidence"),
    xaxis2: axis("coverage", { domain: [0.54, 1] }), yaxis2: axis("interestingness", { anchor: "x2" }),
  });
  const evolved = columns.get("exact")?.values.includes("false");
  byId("front-note").textContent = `No rule here beats another on all four objectives, so a gain in one costs in another.${
    evolved ? " This front was found by evolution, and may miss some rules." : ""}${sampleNote(shown, state.matching)}`;
}

function drawContext() {
  const withEffect = (effect) => state.matching.filter((rule) => value("context_effect", rule) === effect);
  const groups = [["unchanged", GREY], ["added", GREEN], ["dropped", RED]].map(([name, color]) => ({ name, color, rules: withEffect(name) }));
  const traces = groups.map(({ name, color, rules }) => points(drawable(rules), "support", "adjusted_support", { color, size: 8, opacity: 0.8 }, { name }));
  draw("context", traces, {
    showlegend: true, legend: { x: 0.02, y: 0.98 },
    xaxis: axis("support as counted", { tickformat: "~%" }), yaxis: axis("support adjusted for context", { tickformat: "~%" }),
  });
  const tally = groups.map(({ name, rules }) => `${whole(rules.length)} ${name}`).join(", ");
  const sampled = groups.some(({ rules }) => rules.length > MOST_POINTS) ? ` The plot shows up to ${whole(MOST_POINTS)} of each.` : "";
  const hint = columns.get("context_effect").values.includes("dropped") ? "" : " Dropped rules are listed only when mined with show_dropped = true.";
  byId("context-note").textContent = `${tally}.${sampled}${hint}`;
  byId("context-lists").replaceChildren(...groups.slice(1).flatMap(({ name, rules }) => {
    const list = element("ul");
    list.append(...rules.slice(0, LISTED).map((rule) => element("li", sentence(rule))));
    const extent = rules.length > LISTED ? `the strongest ${LISTED} of ${whole(rules.length)}` : whole(rules.length);
    return [element("h3", `Context ${name}: ${extent}`), list];
  }));
}

const sideColumn = (name, side) => ({ name, numeric: false, side, values: everyRule.map((rule) => side(rule).text) });
const tableColumns = [sideColumn("If", left), sideColumn("Then", right), ...data.columns];

function sortRules() {
  const { sortedBy, descending } = state;
  const order = (a, b) => {
    const [first, second] = [sortedBy.values[a], sortedBy.values[b]];
    if (first === null || second === null) return (first === null) - (second === null);
    return (first < second ? -1 : first > second ? 1 : 0) * (descending ? -1 : 1);
  };
  state.sorted = sortedBy ? state.matching.slice().sort(order) : state.matching;
  state.page = 0;
}

function heading(column) {
  const cell = element("th", "", column.numeric ? "number" : ""), button = element("button", column.name.replaceAll("_", " "));
  if (state.sortedBy === column) cell.setAttribute("aria-sort", state.descending ? "descending" : "ascending");
  button.onclick = () => {
    state.descending = state.sortedBy === column ? !state.descending : column.numeric;
    state.sortedBy = column;
    sortRules();
    drawTable();
  };
  cell.append(button);
  return cell;
}

function drawTable() {
  const shown = tableColumns.filter((column) => byId("all-columns").checked || !DETAILS.has(column.name));
  const first = state.page * PAGE_ROWS, rules = state.sorted.slice(first, first + PAGE_ROWS);
  const row = (cells) => {
    const line = element("tr");
    line.append(...cells);
    return line;
  };
  const cell = (column, rule) => element("td", formatted(column.values[rule]), column.numeric ? "number" : column.side?.(rule).negated ? "negated" : "");
  byId("rules").tHead.replaceChildren(row(shown.map(heading)));
  byId("rules").tBodies[0].replaceChildren(...rules.map((rule) => row(shown.map((column) => cell(column, rule)))));
  byId("table-note").textContent = rules.length
    ? `${whole(first + 1)} to ${whole(first + rules.length)} of ${counted(state.sorted.length)}. Click a heading to sort.`
    : "No rules to show.";
  byId("previous").disabled = state.page === 0;
  byId("next").disabled = first + PAGE_ROWS >= state.sorted.length;
}

const has = (...names) => names.every((name) => columns.has(name));
byId("front-section").hidden = !has("comprehensibility", "interestingness", "coverage");
byId("context-section").hidden = !has("context_effect", "adjusted_support");

function update() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  state.matching = everyRule.filter((rule) => words.every((word) => searchable[rule].includes(word)));
  const held = everyRule.length < data.total ? `The strongest ${whole(everyRule.length)} of ${counted(data.total)}, by leverage` : counted(data.total);
  byId("summary").textContent = words.length ? `${held}; ${whole(state.matching.length)} match the search` : held;
  sortRules();
  drawTable();
  drawScatter();
  drawNetwork();
  if (!byId("front-section").hidden) drawFront();
  if (!byId("context-section").hidden) drawContext();
}

let typing;
byId("search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(update, 150);
};
byId("all-columns").onchange = drawTable;
for (const [id, step] of [["previous", -1], ["next", 1]]) {
  byId(id).onclick = () => {
    state.page += step;
    drawTable();
  };
}
update();
