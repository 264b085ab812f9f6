// A line for each rule, between its two whole sides. A line between single items of a longer rule could be false.

const MOST_SIDES = 13, MOST_LINKS = 40, NETWORK_GROUPS = 4, ROW_HEIGHT = 32;

function svgElement(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, text] of Object.entries(attributes)) made.setAttribute(name, text);
  return made;
}

function network(rules) {
  const places = [new Map(), new Map()], lines = [];
  for (const rule of rules.slice(0, MOST_LINKS)) {
    const ends = [left(rule), right(rule)];
    if (ends.some((side, end) => !places[end].has(side) && places[end].size === MOST_SIDES)) break;
    const [y1, y2] = ends.map((side, end) => {
      if (!places[end].has(side)) places[end].set(side, places[end].size);
      return (places[end].get(side) + 0.5) * ROW_HEIGHT;
    });
    const isAgainst = value(LIFT, rule) < 1 || isApart(rule);
    const look = { stroke: isAgainst ? RED : BLUE, "stroke-dasharray": isAgainst ? "5 4" : "none", "stroke-width": 1.5, opacity: 0.75 };
    lines.push(svgElement("line", { x1: "2%", x2: "98%", y1, y2, ...look }));
  }
  const drawing = svgElement("svg", { height: ROW_HEIGHT * Math.max(places[0].size, places[1].size) });
  drawing.append(...lines);
  const node = (side) => element("button", { title: side.text, onclick: () => chooseItems({ item: side.items }) }, side.text);
  const [ifs, thens] = places.map((column) => element("div", {}, ...[...column.keys()].map(node)));
  return { figure: element("div", { className: "links" }, ifs, drawing, thens), used: lines.length };
}

function drawNetworks(chosen) {
  const rules = chosen.filter((rule) => !isDropped(rule)), { shown, note } = byGroup(rules, NETWORK_GROUPS);
  const networks = shown.map(([name, own]) => ({ name, ...network(own) }));
  byId("network").replaceChildren(...networks.flatMap(({ name, figure }) => (name ? [element("h3", {}, name), figure] : [figure])));
  const used = networks.reduce((sum, each) => sum + each.used, 0);
  const which = used < rules.length ? `the strongest ${whole(used)} of ${counted(rules.length)}` : counted(used);
  byId("network-note").textContent = used
    ? `If on the left and Then on the right, for ${which}. Dashed red means less often than expected. Click to choose.${note}`
    : "No rules to show.";
}
