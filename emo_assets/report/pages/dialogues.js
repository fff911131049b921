// The dialogues behind one win rate. The address after # says which, and holds the filters.
"use strict";

const PAGE_SIZE = 20;
const samples = new Map(STUDY.samples);
const choice = new URLSearchParams(location.hash.slice(1));
// Where a model meets itself, it is the subject, and `model` and `opponent` are two variants.
const subject = choice.get("subject") || "";
const [model, opponent] = [choice.get("model"), choice.get("opponent")];
const form = document.getElementById("filters");
const UNJUDGED = {
  pending: "Pending: the judge has not been asked yet.",
  skipped: "Not needed: this pair stopped early.",
  no_audio: "No verdict: a reply has no speech.",
};
let page = Math.max(0, (parseInt(choice.get("page")) || 1) - 1);

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const words = (text) => text && element("p", { className: "words", lang: STUDY.language }, text);

function scoresOf(call, axis) {
  return call.scores
    .filter(([name, score]) => name === axis && score !== null)
    .map(([, score]) => (call.first === model ? score : 1 - score));
}

function unitScore(unit, axis) {
  const orders = [model, opponent]
    .map((first) => unit.calls.filter((call) => call.first === first))
    .map((calls) => calls.flatMap((call) => scoresOf(call, axis)))
    .filter((scores) => scores.length);
  return orders.length ? mean(orders.map(mean)) : null;
}

function disagrees(unit, axis) {
  const scores = unit.calls.flatMap((call) => scoresOf(call, axis));
  return new Set(scores.map((score) => Math.sign(score - 0.5))).size > 1;
}

function winner(score) {
  if (score === 0.5) return "tie";
  const name = score > 0.5 ? model : opponent;
  return Number.isInteger(score) ? name : `${name} (${Math.max(score, 1 - score).toFixed(2)})`;
}

function sent(unit, key) {
  if (!key || !samples.has(unit.sample_id)) return null;
  const fold = element("details", { className: "small" }, element("summary", {}, "Request and raw reply"));
  const show = () => fold.append(...(CALLS[key] || []).map((text) => element("pre", {}, text || "Not kept.")));
  const src = `data/calls-${[...samples.keys()].indexOf(unit.sample_id)}.js`;
  fold.addEventListener("toggle", () => document.head.append(element("script", { src, onload: show })), { once: true });
  return fold;
}

function stimulus(unit) {
  const sample = samples.get(unit.sample_id);
  if (!sample) return [];
  const [modality, content] = sample.stimuli[unit.variant || model] || ["text", sample.dialogue];
  const situation = element("p", { className: "small", lang: STUDY.language }, sample.situation);
  if (modality === "image") {
    return [situation, element("img", { src: content, alt: sample.dialogue, loading: "lazy" })];
  }
  return modality === "audio"
    ? [situation, words(sample.dialogue), player(content)]
    : [situation, words(content)];
}

function repliesOf(unit, name) {
  const own = unit.replies.filter((entry) => entry.name === name && (entry.text || entry.audio || entry.call_key));
  return own.map(({ text, audio, truncated, repeat, call_key }) => {
    const title = element("b", {}, own.length > 1 ? `${name}, repeat ${repeat}` : name);
    const cut = truncated && element("p", { className: "small" }, "Cut off by the token limit.");
    return element("div", {}, title, words(text), cut, player(audio), sent(unit, call_key));
  });
}

function ruling(unit, call, axes) {
  const about = [`${call.first} shown first`, call.rater && `rater ${call.rater}`, call.repeat > 1 && `repeat ${call.repeat}`];
  const winners = axes
    .map((axis) => [axis, scoresOf(call, axis).map(winner).join(", ")])
    .filter(([, names]) => names)
    .map(([axis, names]) => element("div", {}, element("span", { className: "small" }, `${axis}: `), names));
  const failure = call.status === "failed" && `No verdict (${call.cause}). ${call.raw || ""}`;
  return element(
    "div",
    { className: "ruling" },
    element("div", {}, element("b", {}, about.filter(Boolean).join(", ")), ...winners),
    element("div", {}, call.reason || UNJUDGED[call.status] || failure, sent(unit, call.call_key)),
  );
}

function card(unit, axes) {
  const title = [unit.sample_id, unit.category, unit.variant].filter(Boolean).join(" · ");
  const replies = element("div", { className: "replies" }, ...repliesOf(unit, model), ...repliesOf(unit, opponent));
  const parts = [element("h3", {}, title), ...stimulus(unit), replies, ...unit.calls.map((call) => ruling(unit, call, axes))];
  return element("article", {}, ...parts);
}

function render(axes) {
  const { axis, category, variant, disagree } = form.elements;
  const units = UNITS.filter(
    (unit) =>
      (!category.value || unit.category === category.value) &&
      (!variant.value || unit.variant === variant.value) &&
      (!disagree.checked || disagrees(unit, axis.value)),
  );
  const scores = units.map((unit) => unitScore(unit, axis.value)).filter((score) => score !== null);
  byId("summary").textContent = scores.length
    ? `Win rate of ${model}: ${mean(scores).toFixed(3)}, over ${scores.length} units.` +
      (units.length > scores.length ? ` ${units.length - scores.length} more have no verdict.` : "")
    : "No scored unit matches these filters.";
  const pageCount = Math.max(1, Math.ceil(units.length / PAGE_SIZE));
  page = Math.min(page, pageCount - 1);
  choice.set("page", page + 1);
  history.replaceState(null, "", `#${choice}`);
  const isJudged = ([judge, modality, name]) => judge === choice.get("judge") && modality === choice.get("modality") && name === axis.value;
  const failed = STUDY.distrusted.find(isJudged);
  const withheld = STUDY.withheld.filter(isJudged).find(([, , , own, pair]) => own === subject && pair.includes(model) && pair.includes(opponent));
  byId("standing").hidden = !failed && !withheld;
  byId("standing").textContent = failed ? `Do not rely on this judge on ${axis.value}. It failed: ${failed[3]}.` : withheld?.[5] ?? "";
  const visible = units.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
  byId("units").replaceChildren(...visible.map((unit) => card(unit, axes)));
  byId("page").textContent = `Page ${page + 1} of ${pageCount}`;
  byId("previous").disabled = page === 0;
  byId("next").disabled = page + 1 === pageCount;
}

function start() {
  const distinct = (values) => [...new Set(values.filter(Boolean))].sort();
  const axes = distinct(UNITS.flatMap((u) => u.calls.flatMap((call) => call.scores.map(([a]) => a))));
  for (const name of ["axis", "category", "variant"]) {
    const values = name === "axis" ? axes : ["", ...distinct(UNITS.map((unit) => unit[name]))];
    form.elements[name].append(...values.map((value) => new Option(value || "all", value)));
    form.elements[name].value = values.includes(choice.get(name)) ? choice.get(name) : values[0];
  }
  form.elements.disagree.checked = Boolean(choice.get("disagree"));
  form.onchange = ({ target }) => {
    choice.set(target.name, target.type === "checkbox" && !target.checked ? "" : target.value);
    page = 0;
    render(axes);
  };
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    byId(id).onclick = () => {
      page += step;
      render(axes);
      scrollTo(0, 0);
    };
  }
  render(axes);
}

const number = STUDY.pairs.findIndex(
  ([judge, modality, own, ...pair]) =>
    own === subject &&
    judge === choice.get("judge") &&
    modality === choice.get("modality") &&
    pair.includes(model) &&
    pair.includes(opponent),
);
window.onhashchange = () => location.reload();
if (number < 0) {
  byId("summary").textContent = "Open this page by clicking a win rate in the report.";
} else {
  byId("title").textContent = `${subject && `${subject}: `}${model} vs ${opponent}, judged by ${choice.get("judge")}`;
  document.head.append(element("script", { src: `data/pair-${number}.js`, onload: start }));
}
