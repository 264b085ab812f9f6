// The plots: all rules, a Pareto front, and what context changed.

const MOST_POINTS = 3000, EXTREMES = 100, FRONT_GROUPS = 4, MOST_LISTED = 500;
const BLUE = "#2563a8", RED = "#b3421a", GREY = "#9aa5b1", GREEN = "#1b7f5c";

// Plotly reads tags and %{fields} in its labels.
const inert = (text) => text.replace(/[&<>%]/g, (character) => `&#${character.charCodeAt(0)};`);
const wrapped = (text) => (text.match(/.{1,44}(\s|$)|.{44}/g) ?? []).slice(0, 8).map(inert).join("<br>");

function points(rules, x, y, marker, colouredBy, more) {
  const along = (name) => rules.map((rule) => value(name, rule));
  const facts = (rule) => [...new Set([x, y, colouredBy])].map((name) => `${spaced(name)} ${formatted(value(name, rule))}`);
  const hover = (rule) => [groupOf(rule), data.sentences[rule], ...facts(rule)].filter(Boolean).map(wrapped).join("<br>");
  return { type: "scatter", mode: "markers", x: along(x), y: along(y), customdata: rules, text: rules.map(hover), hoverinfo: "text", marker, ...more };
}

// Axes are fixed, so that a swipe scrolls the page.
function shareAxis(text, shares, more) {
  const top = Math.max(0, ...shares) || 1;
  return { title: { text }, gridcolor: "#e8ecf0", zeroline: false, fixedrange: true, tickformat: "~%", range: [-0.03 * top, 1.06 * top], ...more };
}

function draw(plot, traces, layout) {
  const base = { margin: { l: 56, r: 12, t: 24, b: 44 }, showlegend: false, hovermode: "closest", dragmode: false, font: { family: "system-ui, sans-serif" } };
  Plotly.react(plot, traces, { ...base, ...layout }, { displaylogo: false, responsive: true, modeBarButtons: [["toImage"]] });
  plot.removeAllListeners("plotly_click");
  plot.on("plotly_click", (click) => setTimeout(chooseRule, 0, click.points[0].customdata));
}

// The extremes of each measure, the strongest rules, and an even sample of the rest.
function drawable(rules, measures) {
  if (rules.length <= MOST_POINTS) return rules;
  const kept = new Set();
  for (const name of measures) {
    const sorted = Float64Array.from(rules, (rule) => value(name, rule)).sort();
    for (const [limit, sign] of [[sorted[EXTREMES], -1], [sorted.at(-EXTREMES - 1), 1]]) {
      const beyond = rules.filter((rule) => sign * (value(name, rule) - limit) > 0);
      for (const rule of [...beyond, rules.find((rule) => value(name, rule) === limit) ?? rules[0]]) kept.add(rule);
    }
  }
  for (const rule of rules.slice(0, MOST_POINTS / 3)) kept.add(rule);
  const rest = rules.filter((rule) => !kept.has(rule)), wanted = MOST_POINTS - kept.size;
  return [...kept, ...Array.from({ length: wanted }, (_, n) => rest[Math.floor((n * rest.length) / wanted)])];
}

const sampleNote = (shown, all) =>
  shown < all ? ` Showing ${whole(shown)} of ${counted(all)}: the extremes, the strongest, and a sample of the rest.` : "";

function drawScatter(rules) {
  const shown = drawable(rules, [LIFT, "support", "confidence"]).slice().sort((a, b) => value(LIFT, a) - value(LIFT, b));
  const shades = shown.map((rule) => Math.log2(Math.max(value(LIFT, rule), 1 / 64)));
  const [cmin, cmax] = [Math.floor(Math.min(0, ...shades)), Math.ceil(Math.max(1, ...shades.filter(Number.isFinite)))];
  const tickvals = Array.from({ length: cmax - cmin + 1 }, (_, n) => cmin + n);
  const colorbar = { title: { text: spaced(LIFT), side: "right" }, thickness: 12, outlinewidth: 0, tickvals, ticktext: tickvals.map((n) => formatted(2 ** n)) };
  const marker = { color: shades, cmin, cmax, colorscale: "Viridis", reversescale: true, size: shown.length > 500 ? 6 : 11, opacity: 0.85, colorbar };
  const trace = points(shown, "support", "confidence", marker, LIFT);
  const isSpread = Math.min(...trace.x) > 0 && Math.max(...trace.x) > 20 * Math.min(...trace.x);
  draw(byId("scatter"), [trace], {
    xaxis: shareAxis("support: share of baskets", trace.x, isSpread ? { type: "log", dtick: "D2", range: undefined } : { type: "linear" }),
    yaxis: shareAxis("confidence: how often it holds", trace.y),
  });
  byId("scatter-note").textContent = rules.length ? `Each point is a rule; click to choose it.${sampleNote(shown.length, rules.length)}` : "No rules to show.";
}

function drawFronts(rules) {
  const { shown, note } = byGroup(rules, FRONT_GROUPS);
  for (const plot of byId("front").querySelectorAll(".plot")) Plotly.purge(plot);
  byId("front").replaceChildren();
  for (const [name, own] of shown) {
    const drawn = drawable(own, ["coverage", "confidence"]), measures = ["confidence", "interestingness"];
    const plots = measures.map(() => element("div", { className: "plot" }));
    byId("front").append(...(name ? [element("h3", {}, name)] : []), element("div", { className: "pair" }, ...plots));
    const colorbar = { title: { text: "comprehensibility", side: "right" }, thickness: 12, outlinewidth: 0 };
    const color = drawn.map((rule) => value("comprehensibility", rule));
    measures.forEach((measure, place) => {
      const marker = { color, cmin: 0.3, cmax: 1, colorscale: "Viridis", reversescale: true, size: 11, opacity: 0.85, colorbar };
      const trace = points(drawn, "coverage", measure, marker, "comprehensibility");
      draw(plots[place], [trace], { xaxis: shareAxis("coverage", trace.x), yaxis: shareAxis(measure, trace.y) });
    });
  }
  const evolved = columns.get("exact")?.values.includes("false") ? " It was found by evolution, and may miss some rules." : "";
  const sampled = shown.some(([, own]) => own.length > MOST_POINTS) ? ` Each plot shows up to ${whole(MOST_POINTS)} rules.` : "";
  byId("front-note").textContent = `Within a front, no rule beats another on all four objectives.${evolved}${sampled}${note}`;
}

function drawContext(rules) {
  const withEffect = (effect) => rules.filter((rule) => value("context_effect", rule) === effect);
  const effects = [["unchanged", GREY], ["added", GREEN], ["dropped", RED]].map(([name, color]) => ({ name, color, own: withEffect(name) }));
  const listsDropped = columns.get("context_effect").values.includes("dropped");
  const shown = effects.slice(0, listsDropped ? 3 : 2);
  const traces = shown.map(({ name, color, own }) =>
    points(drawable(own, ["support", "adjusted_support"]), "support", "adjusted_support", { color, size: 8, opacity: 0.8 }, LIFT, { name }),
  );
  draw(byId("context"), traces, {
    showlegend: true, legend: { x: 0.02, y: 0.98 },
    xaxis: shareAxis("support as counted", traces.flatMap((trace) => trace.x)),
    yaxis: shareAxis("support adjusted for context", traces.flatMap((trace) => trace.y)),
  });
  const tally = shown.map(({ name, own }) => `${whole(own.length)} ${name}`).join(", ");
  const sampled = shown.some(({ own }) => own.length > MOST_POINTS) ? ` The plot shows up to ${whole(MOST_POINTS)} of each.` : "";
  byId("context-note").textContent = `${tally}.${sampled}${listsDropped ? "" : " Dropped rules are not recorded here; mine with show_dropped = true to list any."}`;
  const entry = (rule) => element("li", {}, [groupOf(rule), `If ${left(rule).text}, then ${thenText(rule)}`].filter(Boolean).join(": "));
  byId("context-lists").replaceChildren(...shown.slice(1).flatMap(({ name, own }) => {
    const extent = own.length > MOST_LISTED ? `the strongest ${MOST_LISTED} of ${whole(own.length)}; the table has them all` : whole(own.length);
    return [element("h3", {}, `Context ${name}: ${extent}`), element("ul", {}, ...own.slice(0, MOST_LISTED).map(entry))];
  }));
}
