// A dialogue's stimuli and requests, for the pages that show replies.
"use strict";

const samples = new Map(STUDY.samples);
const words = (text) => text && element("p", { className: "words", lang: STUDY.language }, text);
const CAUSES = {
  refused: "The model refused.",
  empty: "The model said nothing.",
  no_reply: "A model gave no reply to judge.",
  no_stimulus: "It was not asked, as the stimulus is faulty or missing.",
  no_audio: "The model did not speak.",
  token_limit: "The token limit left no answer.",
};
const whyNone = (cause) => cause && (CAUSES[cause] ?? `It failed: ${inWords(cause)}.`);

function mediaOf(modality, src) {
  if (!src) return small(`The ${modality === "image" ? "picture" : "speech"} is not in this copy of the report.`);
  return modality === "image" ? element("img", { src, alt: "The dialogue as a picture", loading: "lazy" }) : player(src);
}

function stimulus(sampleId, task, variant) {
  const sample = samples.get(sampleId);
  if (!sample) return [];
  const [modality, content] = sample.stimuli[`${task} ${variant}`] || ["text", sample.dialogue];
  if (modality === "text") return [words(content)];
  return [(modality === "audio" || !content) && words(sample.dialogue), mediaOf(modality, content)];
}

function sent(sampleId, key) {
  if (!key || !samples.has(sampleId)) return null;
  const fold = element("details", { className: "small" }, element("summary", {}, "Request and raw reply"));
  function show() {
    const [parts, raw] = CALLS[key] || [];
    const request = (parts || [["text", "Not kept."]]).map(([modality, own]) => (modality === "text" ? own : mediaOf(modality, own)));
    fold.append(element("pre", {}, ...request), element("pre", {}, raw || "Not kept."));
  }
  const src = `data/calls-${[...samples.keys()].indexOf(sampleId)}.js`;
  fold.addEventListener("toggle", () => document.head.append(element("script", { src, onload: show })), { once: true });
  return fold;
}

// Shows one page of the items. The address after # keeps the filters and the page.
function paged(items, choice, card, size = 20) {
  const count = Math.max(1, Math.ceil(items.length / size));
  const page = Math.min(count, Math.max(1, parseInt(choice.get("page")) || 1));
  choice.set("page", page);
  history.replaceState(null, "", `#${choice}`);
  byId("units").replaceChildren(...items.slice((page - 1) * size, page * size).map(card));
  byId("page").textContent = `Page ${page} of ${count}`;
  for (const [id, next] of [["previous", page - 1], ["next", page + 1]]) {
    byId(id).disabled = next < 1 || next > count;
    byId(id).onclick = () => {
      choice.set("page", next);
      paged(items, choice, card, size);
      scrollTo(0, 0);
    };
  }
}
