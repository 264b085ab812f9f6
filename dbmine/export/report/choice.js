// What the reader has chosen. It lives in the address, so that it survives Back and reload.

const FLOORS = ["count", "confidence", LIFT, "evidence"].filter((name) => has(name));
const CATEGORIES = [...data.groups, "direction", "context_effect"].filter((name) => has(name));
const ITEM_CHOICES = { if: "If has", then: "Then has", item: "Either side has" };
const shownValue = (name, rule) => value(name, rule) ?? "NULL";
const fields = new Map([["search", byId("search")]]);
let choice = new URLSearchParams(location.hash.slice(1));

function choose(change) {
  change(choice);
  try {
    if (location.hash.slice(1) !== String(choice)) history.pushState(null, "", `#${choice}`);
  } catch {
    // A notebook's frame has no history.
  }
  update();
}

function chooseItems(wanted) {
  choose((current) => {
    for (const key of Object.keys(ITEM_CHOICES)) current.delete(key);
    for (const [key, items] of Object.entries(wanted)) items.forEach((item) => current.append(key, item));
  });
}

const chooseRule = (rule) => chooseItems({ if: left(rule).items, then: right(rule).items });

let searchable;
// A phrase is looked for as it stands, and word by word only if no rule has it.
function searched(rules, query) {
  const texts = data.columns.filter((column) => !column.numeric);
  searchable ??= everyRule.map((rule) => [left(rule).text, right(rule).text, ...texts.map((column) => column.values[rule])].join("\n"));
  const startingWith = (text) => new RegExp(`(?<![a-z0-9])${text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")}`, "i");
  const phrase = startingWith(query), words = query.split(" ").map(startingWith);
  if (searchable.some((text) => phrase.test(text))) return rules.filter((rule) => phrase.test(searchable[rule]));
  return rules.filter((rule) => words.every((word) => word.test(searchable[rule])));
}

function chosenRules() {
  const tests = [
    ...choice.getAll("if").map((item) => (rule) => left(rule).items.includes(item)),
    ...choice.getAll("then").map((item) => (rule) => right(rule).items.includes(item)),
    ...choice.getAll("item").map((item) => (rule) => left(rule).items.includes(item) || right(rule).items.includes(item)),
    ...FLOORS.flatMap((name) => choice.getAll(`min ${name}`).map((floor) => (rule) => value(name, rule) >= Number(floor))),
    ...CATEGORIES.flatMap((name) => choice.getAll(`is ${name}`).map((text) => (rule) => shownValue(name, rule) === text)),
  ];
  const rules = everyRule.filter((rule) => tests.every((test) => test(rule)));
  const query = (choice.get("search") ?? "").trim().replace(/\s+/g, " ");
  return query ? searched(rules, query) : rules;
}

function drawChoice() {
  for (const [key, field] of fields) if (field.value !== (choice.get(key) ?? "")) field.value = choice.get(key) ?? "";
  const button = (text, change) => element("button", { onclick: () => (choose(change), byId("search").focus({ preventScroll: true })) }, text);
  const chips = Object.entries(ITEM_CHOICES).flatMap(([key, label]) =>
    choice.getAll(key).map((item) => button(`${label} ${item} ×`, (current) => current.delete(key, item))),
  );
  const clear = button("Clear all", (current) => [...current.keys()].forEach((key) => current.delete(key)));
  byId("chosen").replaceChildren(...chips, ...(String(choice) ? [clear] : []));
}

function addField(key, label, field) {
  fields.set(key, field);
  byId("choices").append(element("label", {}, label, field));
}

function setUpChoice() {
  byId("items").append(...data.items.slice(0, 20000).sort().map((item) => element("option", { value: item })));
  for (const key of ["if", "then"]) {
    const field = byId(key);
    field.onchange = () => {
      const typed = field.value.trim();
      const item = data.items.includes(typed) ? typed : data.items.find((known) => known.toLowerCase() === typed.toLowerCase());
      field.setCustomValidity(item === undefined && typed ? "No rule has this item. Pick one from the list." : "");
      if (!field.reportValidity() || item === undefined) return;
      field.value = "";
      if (!choice.has(key, item)) choose((current) => current.append(key, item));
    };
  }
  for (const name of CATEGORIES) {
    const texts = [...new Set(everyRule.map((rule) => shownValue(name, rule)))].sort(new Intl.Collator("en", { numeric: true }).compare);
    const select = element("select", {}, element("option", { value: "" }, "all"));
    for (const text of texts) select.append(element("option", { value: text }, text));
    addField(`is ${name}`, spaced(name), select);
  }
  for (const name of FLOORS) addField(`min ${name}`, `Least ${spaced(name)}`, element("input", { type: "number", min: 0, step: "any" }));
  for (const [key, field] of fields) {
    let typing;
    field.oninput = field.onchange = () => {
      const text = field.value;
      clearTimeout(typing);
      typing = setTimeout(() => choose((current) => (text ? current.set(key, text) : current.delete(key))), 250);
    };
  }
  window.onpopstate = () => {
    choice = new URLSearchParams(location.hash.slice(1));
    update();
  };
}
