// The rating page. Its pairs come from PACKET if there is one, and else from the server.
const byId = (id) => document.getElementById(id);
const CHOICES = ["1", "2", "tie"];
const NAME = `emo-rater-${PACKET ? PACKET.id : "here"}`;
const same = (one, other) => Object.keys(one).every((axis) => one[axis] === other[axis]);
let rater, work;
// The pair on show, the row that a key would answer, and the rows that were answered just now.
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

// Both give the vote that stands after a save: a page that missed a later vote cannot replace it.
const server = {
  async ask(address, options) {
    const answer = await fetch(address, options).then((response) => response.json()).catch(() => null);
    if (!answer) throw new Error("The server did not answer. Your choices are still here: try again.");
    if (answer.error) throw new Error(answer.error);
    return answer;
  },
  open: () => server.ask("/open?" + new URLSearchParams({ rater })),
  save(item, choices) {
    const body = JSON.stringify({ ballot: item.id, rater, choices, replaces: item.vote?.at ?? null });
    return server.ask("/vote", { method: "POST", headers: { "Content-Type": "application/json" }, body });
  },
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
  byId("error").textContent = message || (PACKET && !kept.isLasting ? unkept : "");
}

// The browser's own controls would take the keyboard's focus, and keep its keys.
function player(src, position) {
  const audio = element("audio", { src, preload: "auto" });
  const button = element("button", { type: "button" }, "Play");
  const slider = element("input", { type: "range", min: 0, max: 1, step: "any", value: 0 });
  slider.setAttribute("aria-label", `Place in reply ${position + 1}`);
  button.onclick = () => (audio.paused ? play(position) : audio.pause());
  slider.oninput = () => (audio.currentTime = slider.value * (audio.duration || 0));
  audio.ontimeupdate = () => (slider.value = audio.currentTime / audio.duration || 0);
  audio.onplay = audio.onpause = () => (button.textContent = audio.paused ? "Play" : "Pause");
  audio.onerror = () => warn(`Reply ${position + 1} cannot be played. Reload the page, or try another browser.`);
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

function show(next) {
  place = next;
  const { items, axes, language: lang } = work;
  const item = items[place];
  const done = items.filter((each) => each.vote).length;
  byId("progress").textContent = `${done} of ${items.length} rated.`;
  byId("ballot").hidden = byId("save").hidden = byId("keys").hidden = !item;
  byId("back").disabled = place === 0;
  byId("forward").disabled = !item?.vote;
  byId("thanks").textContent = item ? "" : `Thank you. ${PACKET ? "One step is left:" : "All your votes are saved."}`;
  byId("sending").hidden = !PACKET || !done;
  if (PACKET) byId("copy").value = packet.file();
  byId("replies").replaceChildren(
    ...(item?.replies ?? []).map(({ audio, text }, index) =>
      element("div", {}, element("b", {}, `Reply ${index + 1}`), audio ? player(audio, index) : element("p", { lang }, text)),
    ),
  );
  if (!item) return;
  for (const name of ["situation", "dialogue"]) Object.assign(byId(name), { textContent: item[name], lang });
  byId("axes").replaceChildren(
    ...axes.map(([name, meaning], index) => {
      const options = CHOICES.map((value) => {
        const checked = item.vote?.choices[name] === value;
        const radio = element("input", { type: "radio", name: `axis${index}`, value, required: true, checked });
        radio.onclick = () => leaveRow(index);
        return element("label", {}, radio, ` ${value}`);
      });
      const title = element("span", {}, element("b", {}, name), element("small", {}, meaning));
      return element("div", { className: "axis" }, title, element("div", {}, ...options));
    }),
  );
  const keys = ["1, 2, or 3 for a tie", "↑ and ↓ choose the row", "Enter saves"];
  byId("keys").textContent = `Keys: ${[...(item.replies[0].audio ? ["A and S play the replies"] : []), ...keys].join(" · ")}`;
  answered = new Set();
  moveTo(0);
  document.activeElement.blur();
  scrollTo(0, 0);
}

function moveTo(index) {
  row = index;
  [...byId("axes").children].forEach((node, each) => node.classList.toggle("current", each === row));
}

// With every row answered there is no current one, so a further key overwrites nothing.
function leaveRow(index) {
  answered.add(index);
  const open = [...work.axes.keys()].filter((each) => !answered.has(each));
  moveTo(open.find((each) => each > index) ?? open[0] ?? work.axes.length);
}

function choose(position) {
  if (row === work.axes.length) return;
  byId("ballot").elements[`axis${row}`][position].checked = true;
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
  const { elements } = byId("ballot");
  return Object.fromEntries(work.axes.map(([name], index) => [name, elements[`axis${index}`].value]));
}

async function save(next = firstUnrated) {
  const item = work.items[place];
  const choices = chosen();
  item.vote = await source.save(item, choices);
  const isMine = same(choices, item.vote.choices);
  warn(!isMine && "You have rated this pair in another tab, and that vote stands. Change it here if you wish.");
  show(isMine ? next() : place);
}

function saveOnce(next) {
  if (isSaving) return;
  isSaving = true;
  save(next).catch((error) => warn(error.message)).finally(() => (isSaving = false));
}

// A pair that is left with every row answered is saved, so no change is lost on the way.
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
byId("leave").onclick = (event) => {
  event.preventDefault();
  kept.set(NAME, null);
  location.reload();
};
byId("download").onclick = () => {
  const href = URL.createObjectURL(new Blob([packet.file()], { type: "application/json" }));
  element("a", { href, download: `votes-${PACKET.number}-${PACKET.id.slice(0, 6)}.json` }).click();
};

// By key position, so that the shortcuts work while the keyboard is set to Hangul.
const KEYS = {
  KeyA: () => play(0, true),
  KeyS: () => play(1, true),
  1: () => choose(0),
  2: () => choose(1),
  3: () => choose(2),
  ArrowUp: () => moveTo(Math.max(0, row - 1)),
  ArrowDown: () => moveTo(Math.min(work.axes.length - 1, row + 1)),
  Enter: () => byId("ballot").requestSubmit(),
};
document.onkeydown = (event) => {
  const action = KEYS[event.code.replace(/^(Digit|Numpad)/, "")];
  const isOwn = event.key === "Enter" && event.target.matches("button, a, summary");
  if (!work?.items[place] || !action || isOwn || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
};
// After a click with the mouse, Enter saves, and does not press that button again.
document.onclick = ({ detail, target }) => {
  if (detail && target.matches("button")) target.blur();
};

if (kept.get(NAME)) enter(kept.get(NAME));
