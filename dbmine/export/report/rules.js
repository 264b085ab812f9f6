// The rules that the page was given, and how their values read. A rule is its row number; the strongest come first.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const columns = new Map(data.columns.map((column) => [column.name, column]));
for (const column of data.columns.filter((column) => column.numeric)) {
  column.values = column.values.map((value) => (value === "inf" ? Infinity : value === "-inf" ? -Infinity : value));
}
const sides = data.sides.map(([text, negated, items]) => ({ text, negated, items: items.map((item) => data.items[item]) }));
const everyRule = data.antecedent.map((_, rule) => rule);
const has = (...names) => names.every((name) => columns.has(name));
const value = (name, rule) => columns.get(name)?.values[rule];
const left = (rule) => sides[data.antecedent[rule]];
const right = (rule) => sides[data.consequent[rule]];
const isApart = (rule) => value("direction", rule) === "apart";
const isDropped = (rule) => value("context_effect", rule) === "dropped";
const thenText = (rule) => (isApart(rule) ? "apart from " : "") + right(rule).text;
const groupOf = (rule) => data.groups.map((name) => `${name} = ${value(name, rule) ?? "NULL"}`).join(", ");
const LIFT = has("adjusted_lift") ? "adjusted_lift" : "lift";

const MEANINGS = {
  count: "The baskets for which the whole rule is true.",
  expected_count: "How many baskets would hold both sides if they had nothing to do with each other.",
  adjusted_lift: "The count over what basket size, and anything named in GIVEN, would explain. 1 means no association.",
  evidence: "How sure the finding is. Each 7 more makes chance about a thousand times less likely.",
  customers: "The different customers behind the count.",
  support: "The share of all baskets for which the rule is true.",
  confidence: "Of the baskets that meet If, the share that meet Then.",
  lift: "How many times likelier Then is with If than in all baskets. Big baskets inflate it.",
  coverage: "Of the baskets that meet Then, the share that meet If.",
  leverage: "The share of baskets beyond what independence would give.",
  conviction: "How many times more often the rule would fail by chance than it does.",
  cpir: "How far If takes Then from its usual rate to certainty, from -1 to 1.",
  antecedent_count: "The baskets that meet If.",
  consequent_count: "The baskets that meet Then.",
  baskets: "All the baskets that were mined.",
  joint_count: "The baskets that hold the items of both sides.",
  comprehensibility: "High when If is short and Then is long.",
  interestingness: "High when the rule is confident and rare.",
  point: "Rules with the same point tie on all four objectives.",
  adjusted_support: "Support once unusual conditions are allowed for.",
  normal_count: "The count in normal conditions.",
  normal_confidence: "Confidence in normal conditions.",
  normal_lift: "Lift in normal conditions.",
};

const spaced = (name) => name.replaceAll("_", " ");
const whole = (number) => number.toLocaleString("en");
const counted = (number) => `${whole(number)} ${number === 1 ? "rule" : "rules"}`;

function formatted(cell, isMeasure = true) {
  if (typeof cell !== "number") return cell ?? "";
  if (!Number.isFinite(cell)) return cell > 0 ? "∞" : "-∞";
  if (!isMeasure) return Number.isInteger(cell) ? String(cell) : cell.toLocaleString("en", { maximumSignificantDigits: 15 });
  if (Math.abs(cell) >= 100) return whole(Math.round(cell));
  const short = Number(cell.toPrecision(3));
  return String(short === 1 ? cell : short); // Nearly 1 must not read as certain.
}

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// The rules of each group, for the largest few groups.
function byGroup(rules, most) {
  const groups = new Map();
  for (const rule of rules) {
    const name = groupOf(rule);
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(rule);
  }
  const size = ([, own]) => value("baskets", own[0]) ?? own.length;
  const shown = [...groups].sort((a, b) => size(b) - size(a)).slice(0, most);
  return { shown, note: groups.size > most ? ` These are the ${most} largest of ${whole(groups.size)} groups; choose another above.` : "" };
}
