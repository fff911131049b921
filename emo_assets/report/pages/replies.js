// One model's answers in one task, each with what it was given. After # are the model and the filters.
"use strict";

const choice = new URLSearchParams(location.hash.slice(1));
const form = byId("filters");
const JOBS = { classify: "naming the emotion", respond: "replying" };
const FILTERS = {
  wrong: (reply) => reply.is_correct === false,
  unparsed: (reply) => reply.label === "unparsed",
  failed: (reply) => reply.cause,
};
const number = Math.max(0, STUDY.replies.findIndex(([model, task]) => model === choice.get("model") && task === choice.get("task")));
const [, task] = STUDY.replies[number] ?? [];

function scoreOf(sampleId, [judge, scores, reason, key]) {
  const given = scores.map(([axis, score]) => `${axis} ${score}`).join(", ");
  return element("div", { className: "ruling" }, element("div", {}, element("b", {}, judge), `: ${given}`), element("div", {}, reason, sent(sampleId, key)));
}

function card(reply) {
  const { sample_id: id, variant, label } = reply;
  const title = [id, samples.get(id).gold_labels.join(" or "), variant, reply.repeat > 1 && `repeat ${reply.repeat}`];
  const read = label === "unparsed" ? "It names no single label, and counts as wrong." : `It is read as ${label}, which is ${reply.is_correct ? "right" : "wrong"}.`;
  const notes = [reply.heard && `It got this transcript: ${reply.heard}`, whyNone(reply.cause), label && read, reply.truncated && "The token limit cut it off."];
  const answer = element("div", {}, words(reply.text), reply.status === "pending" && "It has not been asked yet.", ...notes.map(small), player(reply.audio), sent(id, reply.call_key));
  return element(
    "article",
    {},
    element("h3", {}, title.filter(Boolean).join(" · ")),
    ...stimulus(id, task, variant),
    element("div", { className: "replies" }, answer),
    ...(reply.scores ?? []).map((score) => scoreOf(id, score)),
  );
}

function render() {
  const { variant, only } = form.elements;
  const shown = REPLIES.filter((reply) => [reply.family, ""].includes(variant.value) && (FILTERS[only.value]?.(reply) ?? !only.value));
  byId("summary").textContent = `${shown.length} of ${REPLIES.length} answers.`;
  paged(shown, choice, card);
}

function start() {
  const variants = ["", ...new Set(REPLIES.map((reply) => reply.family))];
  form.elements.variant.append(...variants.map((name) => new Option(name || "all", name, false, name === choice.get("variant"))));
  form.elements.only.value = choice.get("only") in FILTERS ? choice.get("only") : "";
  form.onchange = ({ target }) => {
    if (target.name === "whose") {
      const [model, job] = STUDY.replies[target.value];
      location.hash = new URLSearchParams({ model, task: job });
      return;
    }
    choice.set(target.name, target.value);
    choice.delete("page");
    render();
  };
  render();
}

window.onhashchange = () => location.reload();
form.elements.whose.append(...STUDY.replies.map(([model, job], place) => new Option(`${model}, ${JOBS[job]}`, place, false, place === number)));
if (task) document.head.append(element("script", { src: `data/replies-${number}.js`, onload: start }));
else byId("summary").textContent = "This study has no replies of its own.";
