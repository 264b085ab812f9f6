// Starts the page, and redraws every part when the choice changes.

const OPTIONAL_PARTS = [
  ["groups-section", data.groups.length > 0, drawGroups],
  ["front-section", has("comprehensibility", "interestingness", "coverage"), drawFronts],
  ["context-section", has("context_effect", "adjusted_support"), drawContext],
];

function update() {
  const rules = chosenRules();
  const held = everyRule.length < data.total ? `The strongest ${whole(everyRule.length)} of ${counted(data.total)}, by ${data.strength}` : counted(data.total);
  byId("summary").textContent = String(choice) ? `${held}; ${whole(rules.length)} match the choice` : held;
  drawChoice();
  listRules(rules);
  drawScatter(rules);
  drawNetworks(rules);
  for (const [, isShown, drawPart] of OPTIONAL_PARTS) if (isShown) drawPart(rules);
}

function origin() {
  const { source, question, top_k: topK } = data.origin, sizes = new Map();
  if (has("baskets")) for (const rule of everyRule) sizes.set(groupOf(rule), value("baskets", rule));
  const baskets = [...sizes.values()].reduce((sum, size) => sum + size, 0);
  const extent = `${whole(baskets)} baskets${data.groups.length ? ` in the ${whole(sizes.size)} groups that have a rule` : ""}`;
  return [
    source || baskets ? `From ${[source, baskets && extent].filter(Boolean).join(": ")}.` : "",
    topK ? `Only the top ${topK}${data.groups.length ? " of each group" : ""} were asked for.` : "",
    question ? `Question: ${question}` : "The question was not recorded, so these may be only the top few.",
  ].join(" ");
}

for (const [id, isShown] of OPTIONAL_PARTS) byId(id).hidden = !isShown;
byId("origin").textContent = origin();
setUpChoice();
setUpTable();
update();
