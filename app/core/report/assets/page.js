// Choosing a round, the table of rows, and the traces. Data reaches the page as text nodes only.

const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#data").textContent);
const PAGE = 50;
const NO_VERDICT = -1;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

// The tree

function showRound(number) {
  for (const article of document.querySelectorAll("[data-round]")) {
    article.hidden = article.dataset.round !== number;
  }
  const choice = $(`.lines input[value="${number}"]`);
  choice.checked = true;
  $(".rounds").scrollTop = 0;
  return choice;
}

function centre(choice) {
  const lines = $(".lines");
  lines.scrollTop = choice.parentElement.offsetTop - lines.clientHeight / 2;
}

function followAddress() {
  const number = /^#round-(\d+)$/.exec(location.hash)?.[1];
  if (!data.rounds[number]) return;
  const choice = showRound(number);
  centre(choice);
  $("#tree").scrollIntoView();
  choice.focus({ preventScroll: true });
}

$(".lines").addEventListener("change", ({ target }) => {
  showRound(target.value);
  history.replaceState(null, "", `#round-${target.value}`);
});
addEventListener("hashchange", followAddress);
document.addEventListener("click", ({ target }) => {
  const link = target.closest("a");
  if (link?.dataset.compare) compare(link.dataset.compare);
  // A link to the present address fires no hashchange.
  else if (link?.getAttribute("href") === location.hash) followAddress();
});

// The table

const champion = data.finished ? "Winner" : "Best so far";
const comparisons = new Map();

function offer(key, label, heldOut, ...sides) {
  comparisons.set(key, { heldOut, sides });
  $("#comparison").append(new Option(label, key));
}

const template = { number: 1, name: "Template" };
const finalists = data.best === 1 ? [template] : [template, { number: data.best, name: champion }];
const finalistsLabel = data.best === 1 ? "Template" : `${champion} against template`;
if (data.finished) offer("held-out", `${finalistsLabel}, held-out rows`, true, ...finalists);
if (data.best !== 1) offer("search", `${finalistsLabel}, search rows`, false, ...finalists);
for (const [number, { parent }] of Object.entries(data.rounds)) {
  const sides = [parent, number].filter(Boolean).map((n) => ({ number: n, name: `Round ${n}` }));
  const label = parent ? `Round ${number} against its parent, ${parent}` : "Round 1, search rows";
  offer(number, label, false, ...sides);
}

const grade = (score) =>
  score === null ? "not run"
  : score === NO_VERDICT ? "no verdict"
  : score === 1 ? "right"
  : score === 0 ? "wrong"
  : score.toFixed(2);

function resultOf(scores) {
  const [before, after] = [scores[0], scores.at(-1)];
  const judged = (score) => score !== null && score !== NO_VERDICT;
  if (!judged(after)) return "no verdict";
  if (!judged(before)) return "unpaired";
  if (after !== before) return after > before ? "fixed" : "broken";
  return (scores.length > 1 ? "still " : "") + (after === 1 ? "right" : "wrong");
}

const RESULTS = ["broken", "fixed", "still wrong", "wrong", "still right", "right", "unpaired", "no verdict"];
const badge = (text) => element("span", { className: `badge ${text.replace(" ", "-")}` }, text);
const searchable = data.rows.map((row) =>
  [row.task, row.expected, row.query, row.level, row.subtype].join("\n").toLowerCase(),
);
let sides, entries, filter, shown;

function compare(key) {
  const chosen = comparisons.get(key);
  $("#comparison").value = key;
  sides = chosen.sides;
  entries = data.rows
    .map((row, index) => {
      const scores = sides.map(({ number }) => data.rounds[number].scores[index]);
      return { row, scores, result: resultOf(scores), text: searchable[index] };
    })
    .filter(({ row, scores }) => (row.split === "held-out") === chosen.heldOut && scores.at(-1) !== null)
    .sort((a, b) => RESULTS.indexOf(a.result) - RESULTS.indexOf(b.result));
  $("#before").textContent = sides[0].name;
  $("#after").textContent = sides.at(-1).name;
  $("#table").classList.toggle("alone", sides.length === 1);

  filter = "all";
  const counts = RESULTS.map((name) => [name, entries.filter((e) => e.result === name).length]);
  const filters = [["all", entries.length], ...counts.filter(([, count]) => count)];
  $("#filters").replaceChildren(
    ...filters.map(([value, count]) => {
      const choice = element("input", { type: "radio", name: "filter", value, checked: value === filter });
      return element("label", {}, choice, `${value} `, element("b", {}, String(count)));
    }),
  );
  list();
}

function list(most = PAGE) {
  const words = $("#find").value.toLowerCase().split(/\s+/);
  const found = entries.filter(
    ({ result, text }) => ["all", result].includes(filter) && words.every((w) => text.includes(w)),
  );
  shown = Math.min(most, found.length);
  $("#table tbody").replaceChildren(...found.slice(0, shown).map(line));
  $("#count").textContent = found.length ? `${shown} of ${found.length} shown` : "No rows match.";
  $("#more").hidden = shown === found.length;
}

function line(entry) {
  const { row, scores, result } = entry;
  const roomy = (text) => element("td", { className: "roomy" }, text);
  const question = element("button", { type: "button", dir: "auto" }, row.task);
  const onclick = () => {
    question.focus({ preventScroll: true }); // So that closing the dialog comes back here.
    openTrace(entry);
  };
  return element(
    "tr",
    { onclick },
    element("td", {}, question),
    ...[row.level, grade(scores[0]), grade(scores.at(-1))].map(roomy),
    element("td", {}, badge(result)),
  );
}

$("#comparison").addEventListener("change", ({ target }) => compare(target.value));
$("#find").addEventListener("input", () => list());
$("#filters").addEventListener("change", ({ target }) => {
  filter = target.value;
  list();
});
$("#more").addEventListener("click", () => {
  const first = shown;
  list(shown + 4 * PAGE);
  $("#table tbody").rows[first].querySelector("button").focus();
});

// Traces

const packs = new Map();

function pack(number) {
  const id = `#pack-${number}`;
  if (!packs.has(id) && $(id)) {
    const bytes = Uint8Array.from(atob($(id).textContent), (char) => char.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    packs.set(id, new Response(stream).json());
  }
  return packs.get(id);
}

const heading = (text) => element("h4", {}, text);
const note = (text) => element("p", { className: "note" }, text);
const block = (text, className = "") => element("pre", { className }, text || "(empty)");
const SCORERS = { code: "Checked in code", judge: "Judged by a model", user: "Scored by your function" };

function stepView(step, paragraphs) {
  const [input, output] = [step.input, step.output].map((parts) => parts.map((n) => paragraphs[n]).join("\n\n"));
  if (step.kind === "other") return element("li", {}, heading("Trace"), block(output));
  const title = heading(`${step.operator} · ${step.name}`);
  if (step.kind === "model") {
    const prompt = element("details", {}, element("summary", {}, "Prompt"), block(input));
    return element("li", {}, title, prompt, block(output));
  }
  const result = block(output, step.failed ? "bad" : "");
  return element("li", {}, title, block(input), note(step.failed ? "Failed" : "Result"), result);
}

async function sideView({ number, name }, row, score) {
  const view = element("section", {}, element("h3", {}, `${name} `, badge(grade(score))));
  const traces = score === null ? null : await pack(number);
  const outcome = traces?.outcomes[row.id];
  if (outcome) {
    const facts = [
      SCORERS[outcome.by],
      `${outcome.tokens.toLocaleString("en")} tokens`,
      outcome.source && `taken from round ${outcome.source}, as no later edit could reach this row`,
    ];
    view.append(
      element("p", {}, outcome.reason),
      note(facts.filter(Boolean).join(" · ")),
      heading("Answer"),
      block(outcome.answer),
      element("ol", {}, ...outcome.steps.map((step) => stepView(step, traces.paragraphs))),
    );
  } else if (score !== null) {
    const why = traces
      ? "The run folder has no trace of this row."
      : "This round's traces were left out to keep the page small. They are in traces.jsonl.";
    view.append(note(why));
  }
  return view;
}

async function openTrace({ row, scores }) {
  const views = await Promise.all(sides.map((side, n) => sideView(side, row, scores[n])));
  const given = [["Expected", row.expected], ["Reference query", row.query]].filter(([, text]) => text);
  $("#question").textContent = row.task;
  $("#trace-body").replaceChildren(
    note([row.level, row.subtype, `${row.split} row ${row.id}`].filter(Boolean).join(" · ")),
    element("div", { className: "pair" }, ...given.map(([name, text]) => element("div", {}, heading(name), block(text)))),
    element("div", { className: "pair sides" }, ...views),
  );
  $("#trace").showModal();
  $("#trace-body").scrollTop = 0;
}

$("#trace").addEventListener("click", ({ target }) => target === $("#trace") && target.close());

compare($("#comparison").value);
$("#table").hidden = false;
centre($(".lines :checked"));
$(".drawing")?.scrollTo(($(".drawing").scrollWidth - $(".drawing").clientWidth) / 2, 0);
followAddress();
