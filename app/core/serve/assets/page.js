// Whatever the server sends becomes a text node, and never markup.
const $ = (selector, within = document) => within.querySelector(selector);
const SVG = new Set(["svg", "rect", "line", "circle", "text"]);
const TURNS_SENT = 8, REPLY_CHARS = 2000, MOST_BARS = 40;
const NOT_KEPT = "Feedback is not being kept: the server was started without --log.";

let token = "", keepsFeedback = false, history = [], asking = null;

function make(tag, attributes, ...children) {
  const node = SVG.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

const paragraph = (kind, text) => text && make("p", { class: kind, dir: "auto" }, text);

// The server

// A whole number past 2^53, such as an id, would otherwise be rounded.
const parse = (text) => JSON.parse(text, (_, value, { source } = {}) =>
  typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value);

async function call(route, body, signal) {
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${token}` };
  const sending = body && { method: "POST", body: JSON.stringify(body) };
  let response, text;
  try {
    response = await fetch(`v1/${route}`, { headers, signal, cache: "no-store", ...sending });
    text = await response.text();
  } catch {
    throw new Error(signal?.aborted ? "Stopped." : "The server cannot be reached.");
  }
  if (response.status === 401) askForToken();
  // A stream keeps a slow answer's connection open. Its result is in its last event.
  const events = text.split("\n").map((line) => line.replace(/^data: /, "")).filter((line) => line[0] === "{");
  const reply = events.length ? parse(events.at(-1)) : {};
  if (reply.error) throw Object.assign(new Error(reply.error.message), reply.error);
  if (!response.ok || !events.length) throw new Error(`The server sent no answer (status ${response.status}).`);
  return reply;
}

function askForToken() {
  $("#problem").textContent = token && "That is not the server's token.";
  $("#login").hidden = false;
  $("#ask").hidden = $("#welcome").hidden = $("#turns").hidden = true;
  $("#token").focus();
}

async function start() {
  try {
    const about = await call("about");
    keepsFeedback = about.keeps_feedback;
    document.title = `${about.name} · Trellis`;
    $("#name").textContent = about.name;
    $("#task").textContent = about.task;
    $("#suggestions").replaceChildren(...about.suggestions.map(choice));
    $("#keeping").textContent = keepsFeedback ? "Questions and feedback are logged." : NOT_KEPT;
    $("#problem").textContent = "";
    $("#login").hidden = true;
    $("#ask").hidden = $("#turns").hidden = false;
    refresh();
    $("#question").focus();
  } catch (error) {
    if (error.code !== "invalid_api_key") $("#problem").textContent = error.message;
  }
}

// Results

function written(value) {
  if (value === null) return "none";
  if (typeof value === "number") return String(Number.isInteger(value) ? value : Number(value.toPrecision(15)));
  if (Array.isArray(value)) return value.map(written).join(", ") || "none";
  if (typeof value !== "object") return String(value);
  if (Array.isArray(value.nodes) && value.relationships) return value.nodes.map(written).join(" → ");
  const kind = value.properties && (value.labels ?? value.type);
  const fields = Object.entries(kind ? value.properties : value).map(([key, item]) => `${key}: ${written(item)}`).join(", ");
  return kind ? written(kind) + (fields && ` (${fields})`) : fields;
}

const isNumber = (value) => typeof value === "number" || typeof value === "bigint";
const isYear = (value) => Number.isInteger(value) && value >= 1800 && value <= 2100;
const NOT_AMOUNTS = /\b(id|code|key|zip|phone|year|month|day|born|rank|lat|latitude|lon|longitude)$/i;

// The last column of amounts, after the first column. Ids and years are numbers, but not amounts.
function amountColumn(headers, rows) {
  const words = (header) => header.replace(/([a-z])([A-Z])|_/g, "$1 $2");
  return headers.findLastIndex((header, n) => n > 0 && rows.length > 1 && !NOT_AMOUNTS.test(words(header))
    && rows.every((row) => typeof row[n] === "number") && !rows.every((row) => isYear(row[n]))
    && rows.some((row) => row[n] !== rows[0][n]));
}

// From a value to its place, in percent, on an axis that includes zero.
function scale(values) {
  const low = Math.min(0, ...values), high = Math.max(0, ...values);
  return (value) => 100 * (value - low) / (high - low);
}

// Only for amounts by date or year, in order.
function lineChart(headers, rows, column) {
  const times = rows.map(([when]) => isYear(when) || /^\d{4}-\d\d/.test(when) ? Date.parse(String(when)) : NaN);
  if (rows.length < 4 || !times.every((time, n) => n ? time > times[n - 1] : !isNaN(time))) return null;
  const values = rows.map((row) => row[column]), height = scale(values), peak = Math.max(0, ...values);
  const x = (n) => `${100 * (times[n] - times[0]) / (times.at(-1) - times[0])}%`, y = (value) => `${100 - height(value)}%`;
  const axis = (value) => make("line", { class: "axis", x1: 0, x2: "100%", y1: y(value), y2: y(value) });
  const label = (at, text) => make("text", at, written(text));
  const levels = new Set([Math.min(0, ...values), 0, peak]);
  return make("div", { class: "chart" }, make("svg", { role: "img", "aria-label": `${headers[column]} by ${headers[0]}` },
    [...levels].flatMap((value) => [axis(value), label({ y: y(value), dy: -6 }, value)]),
    values.slice(1).map((value, n) => make("line", { x1: x(n), y1: y(values[n]), x2: x(n + 1), y2: y(value) })),
    rows.length <= MOST_BARS && values.map((value, n) => make("circle", { cx: x(n), cy: y(value), r: 3 })),
    label({ y: "100%", dy: 18 }, rows[0][0]),
    label({ x: "100%", y: "100%", dy: 18, "text-anchor": "end" }, rows.at(-1)[0])));
}

function result(headers, rows) {
  const column = amountColumn(headers, rows), chart = column > 0 && lineChart(headers, rows, column);
  const place = column > 0 && !chart && rows.length <= MOST_BARS && scale(rows.map((row) => row[column]));
  const bar = (value) => make("td", { class: "bar", "aria-hidden": true }, make("svg", {},
    make("rect", { x: `${place(Math.min(value, 0))}%`, width: `${Math.abs(place(value) - place(0))}%`, height: "100%", rx: 2 })));
  const kinds = headers.map((_, n) => n > 0 && rows.every((row) => row[n] === null || isNumber(row[n])) ? "number" : "");
  const cell = (value, n) => make("td", { class: kinds[n] + (value === null ? " none" : "") }, written(value));
  const table = make("table", {},
    make("thead", {}, make("tr", {}, headers.map((header, n) => make("th", { class: kinds[n], scope: "col" }, header)),
      place && make("th", { "aria-hidden": true }))),
    make("tbody", {}, rows.map((row) => make("tr", {}, row.map(cell), place && bar(row[column])))));
  return [chart, make("div", { class: "result", tabindex: 0, role: "group", "aria-label": `Result, ${rows.length} rows` }, table)];
}

function disclosure({ queries, links = [] }) {
  const linked = ({ typed, label, property, value }) =>
    make("p", { class: "note" }, "“", make("bdi", {}, typed), "” is ", make("code", {}, `${label}.${property} = ${written(value)}`));
  return queries.length + links.length > 0 && make("details", {},
    make("summary", {}, queries.length ? "Query" : "Linked values"), queries.map((query) => make("pre", {}, query)), links.map(linked));
}

// A workflow that is not conversational gives no sentence, headers, links or choices.
function shown(reply, typed) {
  const { answer, question, sentence, rows, choices = [], notes = [] } = reply;
  const headers = reply.headers ?? reply.columns, isTable = !sentence && headers && rows?.length > 0;
  const count = rows?.length.toLocaleString("en");
  return [
    question.trim() !== typed.trim() && paragraph("note", `Taken as: ${question}`),
    isTable ? result(headers, rows) : paragraph("sentence", sentence || answer),
    isTable && (reply.truncated || rows.length > 10) && paragraph("note", reply.truncated ? `Only the first ${count} rows are shown.` : `${count} rows`),
    choices.length > 0 && make("div", { class: "choices" }, choices.map(choice)),
    notes.map((note) => paragraph("note", note)),
    reply.status !== "chat" && make("div", { class: "foot" }, disclosure(reply), feedback(reply.id)),
  ];
}

// Feedback

function feedback(id) {
  const node = $("#feedback").content.firstElementChild.cloneNode(true);
  const [status, right, wrong, form] = ["[role=status]", ".right", ".wrong", "form"].map((selector) => $(selector, node));
  let sent = Promise.resolve();
  // One at a time, since the log keeps the last.
  const send = (verdict, thanks) => sent = sent.then(async () => {
    try {
      await call("feedback", { id, ...verdict });
      right.setAttribute("aria-pressed", verdict.right);
      wrong.setAttribute("aria-pressed", !verdict.right);
      status.textContent = thanks;
      return true;
    } catch (error) {
      status.textContent = `Not saved: ${error.message}`;
    }
  });
  const wrongly = () => ({ right: false, ...Object.fromEntries(new FormData(form)) });
  right.onclick = () => {
    form.hidden = true;
    send({ right: true }, "Saved");
  };
  wrong.onclick = () => {
    send(wrongly(), "Saved");
    form.hidden = false;
    form.elements.answer.focus();
    form.scrollIntoView({ block: "nearest" });
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (!await send(wrongly(), "Correction saved")) return;
    form.hidden = true;
    wrong.focus();
  };
  if (!keepsFeedback) right.onclick = wrong.onclick = () => status.textContent = "Feedback is not being kept";
  return node;
}

// The conversation

function choice(question) {
  const button = make("button", { type: "button", dir: "auto" }, question);
  button.onclick = () => ask(question);
  return button;
}

function refresh() {
  const begun = $("#turns").hasChildNodes();
  $("#welcome").hidden = begun;
  $("#again").hidden = !begun;
  $("#send").hidden = Boolean(asking);
  $("#stop").hidden = !asking;
  $("#question").placeholder = begun ? "Follow up, or ask anew" : "Ask a question";
}

async function ask(typed) {
  if (asking) return;
  const card = make("div", { class: "card" }, paragraph("note working", "Working…"));
  const turn = make("article", {}, make("h2", { dir: "auto" }, typed), card);
  const fill = (...parts) => card.replaceChildren(...parts.flat().filter(Boolean));
  const turns = history, messages = [...turns.slice(-TURNS_SENT).flat(), { role: "user", content: typed }];
  asking = new AbortController();
  $("#turns").append(turn);
  refresh();
  // On a phone, focus would raise the keyboard over the answer.
  if (matchMedia("(pointer: fine)").matches) $("#question").focus();
  turn.scrollIntoView();
  try {
    const { trellis: reply } = await call("chat/completions", { messages, stream: true }, asking.signal);
    if (!reply) throw new Error("The answer was cut off.");
    fill(...shown(reply, typed));
    const content = [...reply.answer].slice(0, REPLY_CHARS).join("").toWellFormed();
    turns.push([{ role: "user", content: reply.question }, { role: "assistant", content }]);
  } catch (error) {
    const why = make("details", {}, make("summary", {}, "What went wrong"), make("pre", {}, error.message));
    if (error.id) fill(paragraph("sentence", "I found no answer to that. Other words may help."), make("div", { class: "foot" }, why, feedback(error.id)));
    else fill(paragraph(asking.signal.aborted ? "note" : "bad", error.message.replace(/^./, (first) => first.toUpperCase())));
    if (!error.id && turn.isConnected) $("#question").value ||= typed;
  }
  asking = null;
  if (document.activeElement === $("#stop")) $("#question").focus();
  if ($("#login").hidden) refresh();
  turn.scrollIntoView();
}

$("#ask").onsubmit = (event) => {
  event.preventDefault();
  const typed = $("#question").value.trim();
  if (!typed || asking) return;
  $("#question").value = "";
  ask(typed);
};
// What a disclosure opens may lie under the question box.
$("#turns").addEventListener("toggle", ({ target }) => target.open && target.parentElement.scrollIntoView({ block: "nearest" }), true);
$("#stop").onclick = () => asking?.abort();
$("#again").onclick = () => {
  asking?.abort();
  history = [];
  $("#turns").replaceChildren();
  start();
};
$("#login").onsubmit = (event) => {
  event.preventDefault();
  token = $("#token").value.trim().replace(/[^!-~]/g, "?"); // No token has others, nor may a header.
  $("#token").value = "";
  try { sessionStorage.token = token; } catch { /* Storage may be turned off. */ }
  start();
};

try { token = sessionStorage.token ?? ""; } catch { /* As above. */ }
start();
