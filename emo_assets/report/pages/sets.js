// One set: each tone with its pitch curve, beside what each model made of it. After # is its number.
"use strict";

const HEADINGS = { classify: "Asked how the speaker sounds", respond: "Asked for a reply" };
const [WIDTH, HEIGHT, MARGIN] = [300, 90, 26];
const number = Math.min(INDEX.names.length - 1, Math.max(0, (parseInt(location.hash.slice(1)) || 1) - 1));
const words = (text) => text && element("p", { className: "words", lang: INDEX.language }, text);

function drawn(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
  node.append(...children);
  return node;
}

// All the tones share both scales, with the others in grey behind this one.
function pitchFigure(own, clips) {
  const curved = clips.filter((clip) => clip.curve?.some(Boolean));
  if (!curved.includes(own)) return null;
  const pitches = curved.flatMap((clip) => clip.curve.filter(Boolean));
  const [low, high] = [Math.min(...pitches) * 0.95, Math.max(...pitches) * 1.05];
  const longest = Math.max(...curved.map((clip) => clip.seconds));
  const y = (hertz) => (HEIGHT * Math.log(high / hertz)) / Math.log(high / low);
  function line(clip) {
    const x = (step) => MARGIN + ((WIDTH - MARGIN) * (step + 0.5) * clip.seconds) / clip.curve.length / longest;
    const point = (hertz, step) => (hertz ? `${clip.curve[step - 1] ? "L" : "M"}${x(step)} ${y(hertz)}h0` : "");
    return drawn("path", { d: clip.curve.map(point).join(""), class: clip === own ? "own" : "other" });
  }
  const label = (text, x, at, anchor = "start") => drawn("text", { x, y: at, "text-anchor": anchor }, text);
  return drawn(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT + 12}`, class: "pitch", role: "img", "aria-label": `Pitch in the tone ${own.tone}` },
    ...[...curved.filter((clip) => clip !== own), own].map(line),
    label(Math.round(high), 0, 9),
    label("Hz", 0, HEIGHT / 2),
    label(Math.round(low), 0, HEIGHT),
    label(`${longest.toFixed(1)} s`, WIDTH, HEIGHT + 11, "end"),
  );
}

function answerOf(answer, clip) {
  const name = element("b", {}, answer.repeat > 1 ? `${answer.model}, repeat ${answer.repeat}` : answer.model);
  const named = answer.label && `: ${answer.label}${answer.label === clip.tone ? " (the tone)" : ""}`;
  const absent = answer.status !== "ok" && `${answer.status.replace("_", " ")}${answer.cause ? `: ${answer.cause.replaceAll("_", " ")}` : ""}`;
  const scores = (answer.scores || []).map(([judge, score]) =>
    small(`Told this tone, ${judge} scores it ${score.toFixed(2)} against the replies to other tones.`),
  );
  return element("div", {}, name, named, answer.text !== answer.label && words(answer.text), small(absent), player(answer.audio), ...scores);
}

function rowOf(clip, clips) {
  const facts = [clip.pitch && `${Math.round(clip.pitch)} Hz`, clip.level && `${Math.round(clip.level)} dB`, clip.rate && `${clip.rate.toFixed(1)} letters a second`];
  const stimulus = element(
    "div",
    {},
    element("b", { lang: INDEX.language }, clip.tone),
    small(facts.filter(Boolean).join(" · ")),
    pitchFigure(clip, clips),
    words(clip.text),
    player(clip.audio),
    small(clip.cause && `Not sent: ${clip.cause.replaceAll("_", " ")}.`),
  );
  const answers = element("div", { className: "replies" }, ...clip.answers.map((answer) => answerOf(answer, clip)));
  return element("div", { className: "ruling" }, stimulus, answers);
}

function show() {
  const set = SETS[number % INDEX.perScript];
  const parts = [words(set.words), small(set.words_category && `The emotion of the words is ${set.words_category}.`)];
  for (const [task, heading] of Object.entries(HEADINGS)) {
    const clips = set.clips.filter((clip) => clip.task === task);
    if (clips.length) parts.push(element("h3", {}, heading), ...clips.map((clip) => rowOf(clip, clips)));
  }
  byId("shown").replaceChildren(element("article", {}, ...parts));
}

window.onhashchange = () => location.reload();
byId("set").append(...INDEX.names.map(([variant, name], place) => new Option(`${name} · ${variant}`, place + 1, false, place === number)));
byId("set").onchange = ({ target }) => (location.hash = target.value);
for (const [id, place] of [["previous", number - 1], ["next", number + 1]]) {
  byId(id).disabled = !INDEX.names[place];
  byId(id).onclick = () => (location.hash = place + 1);
}
if (INDEX.names.length) {
  document.head.append(element("script", { src: `data/sets-${Math.floor(number / INDEX.perScript)}.js`, onload: show }));
} else {
  byId("shown").textContent = "This study has no sets.";
}
