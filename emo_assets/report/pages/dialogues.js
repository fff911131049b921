// The dialogues behind one win rate. The address after # says which, and holds the filters.
"use strict";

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

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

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

function repliesOf(unit, name) {
  const own = unit.replies.filter((entry) => entry.name === name && (entry.text || entry.audio || entry.cause || entry.call_key));
  return own.map(({ text, audio, truncated, repeat, cause, call_key }) => {
    const title = element("b", {}, own.length > 1 ? `${name}, repeat ${repeat}` : name);
    const cut = truncated && element("p", { className: "small" }, "Cut off by the token limit.");
    // Where a model meets itself, each side had a stimulus of its own.
    const given = subject ? element("div", { className: "given" }, ...stimulus(unit.sample_id, "respond", name)) : null;
    return element("div", {}, title, given, words(text), small(whyNone(cause)), cut, player(audio), sent(unit.sample_id, call_key));
  });
}

function ruling(unit, call, axes) {
  const about = [`${call.first} shown first`, call.rater && `rater ${call.rater}`, call.repeat > 1 && `repeat ${call.repeat}`];
  const winners = axes
    .map((axis) => [axis, scoresOf(call, axis).map(winner).join(", ")])
    .filter(([, names]) => names)
    .map(([axis, names]) => element("div", {}, element("span", { className: "small" }, `${axis}: `), names));
  const failure = call.status === "failed" && `No verdict. ${whyNone(call.cause) || ""} ${call.raw || ""}`;
  return element(
    "div",
    { className: "ruling" },
    element("div", {}, element("b", {}, about.filter(Boolean).join(", ")), ...winners),
    element("div", {}, call.reason || UNJUDGED[call.status] || failure, sent(unit.sample_id, call.call_key)),
  );
}

function card(unit, axes) {
  const title = [unit.sample_id, unit.category, unit.variant].filter(Boolean).join(" · ");
  const replies = element("div", { className: "replies" }, ...repliesOf(unit, model), ...repliesOf(unit, opponent));
  const given = [small(samples.get(unit.sample_id)?.situation), ...(subject ? [] : stimulus(unit.sample_id, "respond", unit.variant))];
  const parts = [element("h3", {}, title), ...given, replies, ...unit.calls.map((call) => ruling(unit, call, axes))];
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
    ? `Win rate of ${model}: ${mean(scores).toFixed(3)}, over ${scores.length} comparisons.` +
      (units.length > scores.length ? ` ${units.length - scores.length} more have no verdict.` : "")
    : "No comparison with a verdict matches these filters.";
  const isJudged = ([judge, modality, name]) => judge === choice.get("judge") && modality === choice.get("modality") && name === axis.value;
  const failed = JUDGED.distrusted.find(isJudged);
  const withheld = JUDGED.withheld.filter(isJudged).find(([, , , own, pair]) => own === subject && pair.includes(model) && pair.includes(opponent));
  byId("standing").hidden = !failed && !withheld;
  byId("standing").textContent = failed ? `Do not rely on this judge on ${axis.value}. It failed: ${failed[3]}.` : withheld?.[5] ?? "";
  paged(units, choice, (unit) => card(unit, axes));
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
    choice.delete("page");
    render(axes);
  };
  render(axes);
}

const number = JUDGED.pairs.findIndex(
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
