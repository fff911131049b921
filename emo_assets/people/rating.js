// The rating page. Its items come from PACKET if there is one, and else from the server.
const byId = (id) => document.getElementById(id);
const [TITLE, ABOUT] = {
  compare: ["Which reply is better?", "You get a dialogue and two replies to it. In each row, choose the better reply, or a tie."],
  score: ["How good is this reply?", "You get a dialogue and one reply to it. In each row, give it a score from 1 (worst) to 5 (best)."],
  label: ["Which emotion is this?", "You get one dialogue or utterance at a time. Choose the answer that fits best. If you are unsure, guess."],
}[PAGE.task];
// A clip counts as heard after this long, or after this share of a shorter one.
const [HEARD_SECONDS, HEARD_SHARE] = [3, 0.8];
const NAME = `emo-rater-${PACKET ? PACKET.id : "here"}`;
const same = (one, other) => Object.keys(one).every((axis) => one[axis] === other[axis]);
let rater, work;
// The item on show, the row that a key would answer, and the rows that were answered just now.
let place = 0;
let row = 0;
let answered = new Set();
let isSaving = false;

// A private window, or a phone's file viewer, may refuse storage.
const kept = {
  isLasting: true,
  spare: new Map(),
  get(key) {
    try {
      return this.spare.get(key) ?? JSON.parse(localStorage.getItem(key));
    } catch {
      return null;
    }
  },
  set(key, value) {
    try {
      localStorage.setItem(key, JSON.stringify(value));
    } catch {
      this.isLasting = false;
      this.spare.set(key, value);
    }
  },
};

let language = [kept.get("emo-language"), PAGE.language, "en"].find((code) => PAGE.languages[code]);
function say(phrase, values = {}) {
  const { phrases } = PAGE.languages[language];
  const own = Object.hasOwn(phrases, phrase) ? phrases[phrase] : phrase;
  return own.replace(/\{(\w+)\}/g, (whole, name) => values[name] ?? whole);
}

// Both give the vote that stands after a save: a page that missed a later vote cannot replace it.
const server = {
  async ask(address, options) {
    const answer = await fetch(address, options).then((response) => response.json()).catch(() => null);
    if (!answer) throw new Error("The server did not answer. Your choices are still here: try again.");
    if (answer.error) throw new Error(answer.error);
    return answer;
  },
  open: () => server.ask("/open?" + new URLSearchParams({ rater })),
  post: (address, fields) =>
    server.ask(address, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ rater, ...fields }) }),
  save: (item, choices) => server.post("/vote", { ballot: item.id, choices, replaces: item.vote?.at ?? null }),
};
const packet = {
  key: () => `emo-votes-${PACKET.id}-${rater.normalize().toLowerCase()}`,
  votes: () => kept.get(packet.key()) || {},
  open: () => ({ ...PACKET, items: PACKET.items.map((item) => ({ ...item, vote: packet.votes()[item.id] })) }),
  save(item, choices) {
    const votes = packet.votes();
    const standing = votes[item.id];
    if (!standing || (standing.at === item.vote?.at && !same(standing.choices, choices))) {
      votes[item.id] = { choices, at: Math.max(Date.now() / 1000, (standing?.at ?? 0) + 0.001) };
      kept.set(packet.key(), votes);
    }
    return votes[item.id];
  },
  file: () => JSON.stringify({ packet: PACKET.id, rater, votes: packet.votes() }),
};
const source = PACKET ? packet : server;

// Strings are appended as text nodes, so no reply can become markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function warn(message) {
  const unkept = "This browser cannot keep your progress. Download your votes before you close the page.";
  byId("error").textContent = say(message || (PACKET && !kept.isLasting ? unkept : ""));
}

// The browser's own controls would take the keyboard's focus, and keep its keys.
function player(src, position) {
  const audio = element("audio", { src, preload: "auto" });
  const button = element("button", { type: "button" }, say("Play"));
  const slider = element("input", { type: "range", min: 0, max: 1, step: "any", value: 0 });
  slider.setAttribute("aria-label", say("Place in the clip"));
  button.onclick = () => (audio.paused ? play(position) : audio.pause());
  slider.oninput = () => (audio.currentTime = slider.value * (audio.duration || 0));
  audio.ontimeupdate = () => (slider.value = audio.currentTime / audio.duration || 0);
  audio.onplay = audio.onpause = () => (button.textContent = say(audio.paused ? "Play" : "Pause"));
  audio.onerror = () => warn("A clip cannot be played. Reload the page, or try another browser.");
  return element("div", { className: "player" }, audio, button, slider);
}

function play(position, fromStart) {
  document.querySelectorAll("audio").forEach((audio, index) => {
    if (index !== position) return audio.pause();
    if (fromStart) audio.currentTime = 0;
    // It rejects when the other clip is started before this one has begun.
    audio.play().catch(() => {});
  });
}

function isHeard({ played, duration }) {
  const seconds = Array.from({ length: played.length }, (_, n) => played.end(n) - played.start(n));
  return seconds.reduce((sum, each) => sum + each, 0) >= Math.min(HEARD_SECONDS, HEARD_SHARE * duration);
}

// An item that asks something of its own brings its own rows.
const asked = () => ({ ...work, ...work.items[place] });

const headingOf = (index) => ({ compare: say("Reply {number}", { number: index + 1 }), score: say("Reply") })[PAGE.task] ?? "";

function replyOf({ audio, image, text }, index) {
  const content = audio ? player(audio, index) : image ? element("img", { src: image, alt: "" }) : element("p", { lang: PAGE.language }, text);
  return element("div", {}, element("b", {}), content);
}

function rowOf([name, meaning], index, checkedValue) {
  const { choices, anchors } = asked();
  const options = choices.map((value) => {
    const radio = element("input", { type: "radio", name: `axis${index}`, value, checked: checkedValue === value });
    radio.onclick = () => leaveRow(index);
    radio.onfocus = () => moveTo(index);
    return element("label", {}, radio, ` ${say(value)}`);
  });
  const scale = Object.entries(anchors?.[name] ?? {}).map(([score, text]) => element("small", {}, `${score}: ${say(text)}`));
  const words = PAGE.task === "label" ? [element("b", {}, say(meaning))] : [element("b", {}, say(name)), element("small", {}, say(meaning)), ...scale];
  const className = choices.some((value) => value.length > 12) ? "long" : "";
  return element("div", { className: "axis" }, element("span", {}, ...words), element("div", { className }, ...options));
}

function keysFor({ replies, choices }) {
  const playing = replies[0].audio ? [replies[1] ? "A and S play the replies" : "A plays the clip"] : [];
  const choosing = PAGE.task === "compare" ? "1, 2, or 3 for a tie" : "1 to {last} choose";
  const keys = [...playing, choosing, ...(PAGE.task === "label" ? [] : ["↑ and ↓ choose the row"]), "Enter saves"];
  return `${say("Keys:")} ${keys.map((key) => say(key, { last: Math.min(9, choices.length) })).join(" · ")}`;
}

// All that is worded. The clips stay as they are, and so does what was heard of them.
function showWords(choices = {}) {
  document.documentElement.lang = language;
  document.title = byId("title").textContent = say(TITLE);
  byId("about").textContent = say(ABOUT);
  byId("translated").textContent = language === "ko" ? say("The Korean on this page was written by a language model.") : "";
  document.querySelectorAll("[data-say]").forEach((node) => (node.textContent = say((node.dataset.say ||= node.textContent))));
  if (!work) return;
  const item = work.items[place];
  byId("progress").textContent = say("{done} of {all} rated.", { done: work.items.filter((each) => each.vote).length, all: work.items.length });
  byId("thanks").textContent = item ? "" : say(PACKET ? "Thank you. One step is left:" : "Thank you. All your votes are saved.");
  if (!item) return;
  byId("replies").querySelectorAll("b").forEach((node, index) => (node.textContent = headingOf(index)));
  byId("replies").querySelectorAll("audio").forEach((audio) => audio.onpause());
  byId("axes").replaceChildren(...asked().axes.map((axis, index) => rowOf(axis, index, choices[axis[0]])));
  byId("keys").textContent = keysFor(asked());
}

function show(next) {
  place = next;
  const item = work.items[place];
  byId("ballot").hidden = byId("save").hidden = byId("keys").hidden = !item;
  byId("back").disabled = place === 0;
  byId("forward").disabled = !item?.vote;
  byId("sending").hidden = !PACKET || !work.items.some((each) => each.vote);
  if (PACKET) byId("copy").value = packet.file();
  byId("replies").replaceChildren(...(item?.replies ?? []).map(replyOf));
  showWords(item?.vote?.choices);
  if (!item) return;
  for (const name of ["situation", "dialogue"]) Object.assign(byId(name), { textContent: item[name], lang: PAGE.language });
  answered = new Set();
  moveTo(0);
  document.activeElement.blur();
  scrollTo(0, 0);
}

function moveTo(index) {
  row = index;
  [...byId("axes").children].forEach((node, each) => node.classList.toggle("current", each === row));
}

// Only after a key: under a finger or the mouse the page must not move.
function revealRow() {
  (byId("axes").children[row] ?? byId("save")).scrollIntoView({ block: "nearest" });
}

// With every row answered there is no current one, so a further key overwrites nothing.
function leaveRow(index) {
  answered.add(index);
  const open = [...work.axes.keys()].filter((each) => !answered.has(each));
  moveTo(open.find((each) => each > index) ?? open[0] ?? work.axes.length);
}

function choose(position) {
  if (row === work.axes.length) return;
  const radio = byId("axes").children[row].querySelectorAll("input")[position];
  if (!radio) return;
  radio.checked = true;
  leaveRow(row);
}

function firstUnrated() {
  const index = work.items.findIndex((item) => !item.vote);
  return index < 0 ? work.items.length : index;
}

async function enter(name) {
  rater = name.trim().replace(/\s+/g, " ");
  if (!rater) return warn("Give a name.");
  try {
    work = await source.open();
  } catch (error) {
    return warn(error.message);
  }
  kept.set(NAME, rater);
  warn();
  byId("name").textContent = rater;
  byId("start").hidden = true;
  byId("rating").hidden = false;
  show(firstUnrated());
}

function chosen() {
  const valueIn = (index) => byId("axes").children[index].querySelector(":checked")?.value;
  return Object.fromEntries(work.axes.map(([name], index) => [name, valueIn(index)]));
}

async function save(next = firstUnrated) {
  const item = work.items[place];
  const choices = chosen();
  if (!item.vote && ![...document.querySelectorAll("audio")].every(isHeard)) return warn("Listen first. Each clip must have been played.");
  if (!Object.values(choices).every(Boolean)) return warn("Answer every row.");
  item.vote = await source.save(item, choices);
  const isMine = same(choices, item.vote.choices);
  warn(!isMine && "You have rated this in another tab, and that vote stands. Change it here if you wish.");
  show(isMine ? next() : place);
}

function saveOnce(next) {
  if (isSaving) return;
  isSaving = true;
  save(next).catch((error) => warn(error.message)).finally(() => (isSaving = false));
}

// An item that is left with every row answered is saved, so no change is lost on the way.
function step(by) {
  const next = place + by;
  if (work.items[place] && Object.values(chosen()).every(Boolean)) saveOnce(() => next);
  else if (!isSaving) show(next);
}

byId("start").onsubmit = (event) => {
  event.preventDefault();
  enter(byId("rater").value);
};
byId("ballot").onsubmit = (event) => {
  event.preventDefault();
  saveOnce();
};
byId("back").onclick = () => step(-1);
byId("forward").onclick = () => step(1);
byId("language").append(...Object.entries(PAGE.languages).map(([code, { name }]) => new Option(name, code, false, code === language)));
byId("language").onchange = ({ target }) => {
  kept.set("emo-language", (language = target.value));
  showWords(work?.items[place] && chosen());
  moveTo(row);
  warn();
  target.blur();
};
byId("leave").onclick = async (event) => {
  event.preventDefault();
  kept.set(NAME, null);
  if (!PACKET) await server.post("/leave").catch(() => {});
  location.reload();
};
byId("download").onclick = () => {
  const href = URL.createObjectURL(new Blob([packet.file()], { type: "application/json" }));
  element("a", { href, download: `votes-${PACKET.number}-${PACKET.id.slice(0, 6)}.json` }).click();
};

// By key position, so that the shortcuts work while the keyboard is set to Hangul.
const KEYS = {
  KeyA: () => play(0, true),
  KeyS: () => play(work.items[place].replies.length - 1, true),
  ...Object.fromEntries([..."123456789"].map((digit) => [digit, () => choose(digit - 1)])),
  ArrowUp: () => moveTo(Math.max(0, row - 1)),
  ArrowDown: () => moveTo(Math.min(work.axes.length - 1, row + 1)),
  Enter: () => byId("ballot").requestSubmit(),
};
document.onkeydown = (event) => {
  const action = KEYS[event.code.replace(/^(Digit|Numpad)/, "")];
  const isOwn = event.target.matches("select") || (event.key === "Enter" && event.target.matches("button, a, summary"));
  if (!work?.items[place] || !action || isOwn || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
  if (!event.code.startsWith("Key") && event.key !== "Enter") revealRow();
};
// After a click with the mouse, Enter saves, and does not press that button again.
document.onclick = ({ detail, target }) => {
  if (detail && target.matches("button")) target.blur();
};

showWords();
if (kept.get(NAME)) enter(kept.get(NAME));
