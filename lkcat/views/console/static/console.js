import { $, element, pause, setStatus, setText } from "./elements.js";
import "./map.js";

const percent = (share) => `${Math.round(share * 100)}%`;
const verdict = (thing) => (thing.category === null ? "unknown" : `${thing.category} ${percent(thing.confidence)}`);
const STALE_MS = 2000;
const DOUBLE_TAP_MS = 600;
const DOUBLE_TAP_PX = 24;
const SETTLE_MS = 1000; // for which a button rests after its meaning has changed

let session = null; // of the server that all of the following came from
let frame = { number: 0 };
let model = { categories: [], background: [] };
let goals = { fetch: { number: 0 }, teach: { number: 0 } };
let held = null; // the view in the inspect dialog
let opened = null; // the name in the category dialog; null is the background
let teachTrack = 0; // 0 is the crop
let lastFrame = 0; // when it came
let saving = Promise.resolve({}); // the last change that was sent, with the states before and after it
let toastTimer, settleTimer;

async function call(path, body) {
  const json = JSON.stringify({ session, state: model.state, ...body });
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: json };
  const response = await fetch(`/api/${path}`, body ? post : { signal: AbortSignal.timeout(10000) });
  if (response.status === 409) await loadModel(); // the page was out of date
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// Numbers of frames, tracks, views and goals mean other things to another run of the server.
function join(next) {
  if (next === session) return;
  const wasOpen = document.querySelector("dialog[open]");
  wasOpen?.close();
  if (wasOpen) tell("lkcat was restarted; choose the object again", false);
  [session, frame, held, lastFrame] = [next, { number: 0 }, null, 0];
  goals = { fetch: { number: 0 }, teach: { number: 0 } };
  for (const id of ["boxes", "in-view"]) $(id).replaceChildren();
  chooseTarget(0);
  showGoals();
}

function tell(text, ok, place = document.querySelector("dialog[open] .status") ?? $("toast")) {
  setStatus(place, text, ok);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => setText($("toast"), ""), 6000);
}

// A handler that shows its failure.
function action(work) {
  return async (event) => {
    event.preventDefault();
    try {
      await work(event);
    } catch (error) {
      tell(error.message, false);
    }
  };
}

// The second tap of a double tap does nothing, whatever has come to lie under the finger.
let lastTap = null;
addEventListener("input", () => (lastTap = null), true);
addEventListener("click", (tap) => {
  if (!tap.target.closest("button")) return;
  const near = (a, b) => (a.detail && b.detail ? Math.hypot(a.x - b.x, a.y - b.y) < DOUBLE_TAP_PX : a.target === b.target);
  if (lastTap && tap.timeStamp - lastTap.timeStamp < DOUBLE_TAP_MS && near(tap, lastTap)) {
    tap.preventDefault();
    tap.stopPropagation();
  } else lastTap = tap;
}, true);

// Changes take turns. One that waits for the page's own is made from the state that this leaves, unless
// its meaning hangs on the very state that was shown, as that of Undo does.
function change(path, body, follows = true) {
  const made = { session, state: model.state };
  const sent = saving.then(async (before) => {
    const state = follows && before.from?.includes(made.state) ? before.to : made.state;
    const reply = await call(path, { ...body, ...made, state });
    await loadModel();
    return { from: [...(state === before.to ? before.from : []), state].slice(-20), to: reply.state, message: reply.message };
  });
  saving = sent.catch(() => ({}));
  return sent.then(({ message }) => message);
}

// A change from a dialog, which may show something else by the time that it is saved.
async function changeIn(dialog, path, body, closes = true) {
  const visit = dialog.visit;
  if (visit.busy) return;
  visit.busy = true;
  tell("Working …");
  const isCurrent = () => dialog.open && dialog.visit === visit;
  try {
    const message = await change(path, body);
    if (isCurrent() && closes) dialog.close();
    tell(message, true, isCurrent() ? undefined : $("toast"));
  } catch (error) {
    if (isCurrent()) throw error;
    setText($("trouble"), `Not saved${body.category ? ` as “${body.category}”` : ""}: ${error.message}`);
  } finally {
    visit.busy = false;
  }
}

function open(dialog) {
  setText(dialog.querySelector(".status"), "");
  dialog.visit = { busy: false };
  dialog.showModal();
}

// One button for each track, kept from frame to frame so that it can be clicked and focused.
function showTracks(parent, things, update) {
  const old = new Map([...parent.children].map((button) => [Number(button.dataset.track), button]));
  for (const thing of things) {
    let button = old.get(thing.track);
    if (!old.delete(thing.track)) {
      button = parent.appendChild(element("button", { onclick: action(() => inspect(thing.track)) }, element("span")));
      button.dataset.track = thing.track;
    }
    update(button, button.firstChild, thing);
  }
  old.forEach((button) => button.remove());
}

function showFrame() {
  const [width, height] = frame.size;
  const chosen = goals.teach.running ? goals.teach.track : teachTrack || goals.fetch.track;
  Object.assign($("picture"), { src: frame.picture, width, height });
  showTracks($("boxes"), [frame.crop, ...frame.objects], (button, tag, thing) => {
    const [x, y, w, h] = thing.box.map((value, index) => `${(100 * value) / frame.size[index % 2]}%`);
    Object.assign(button.style, { left: x, top: y, width: w, height: h });
    button.className = thing.track ? "box" : "box crop";
    button.classList.toggle("known", thing.category !== null);
    button.classList.toggle("chosen", thing.track === chosen);
    button.classList.toggle("high", thing.box[1] < height / 16);
    tag.className = "tag";
    setText(tag, (thing.track ? "" : "crop: ") + verdict(thing));
  });
  showTracks($("in-view"), frame.objects, (button, label, thing) => {
    button.className = "name";
    setText(label, `#${thing.track} ${thing.category ?? "unknown"}${thing.distance ? ` · ${thing.distance.toFixed(1)} m` : ""}`);
  });
}

// An answer that was on its way while a goal was started or canceled is older than what is shown.
function showGoal(kind, goal) {
  const shown = goals[kind];
  if (goal.number > shown.number || (goal.number === shown.number && shown.running)) goals[kind] = goal;
  showGoals();
}

function showGoals() {
  const { fetch: asked, teach } = goals;
  $("fetch-cancel").disabled = !asked.running;
  const where = asked.centre ? `; centre (${asked.centre.map((m) => m.toFixed(2)).join(", ")}) in ${asked.frame}` : "";
  setStatus($("fetch-status"), (asked.message ?? "") + where, asked.ok);

  $("teach-cancel").disabled = $("progress").hidden = !teach.running;
  $("teach-start").disabled = $("teach-background").disabled = Boolean(teach.running);
  let text = teach.message ?? "";
  if (teach.running) {
    $("progress").value = teach.views / teach.wanted;
    text = teach.views ? `${teach.views} of ${teach.wanted} views: ${teach.hint}` : teach.hint;
    if (teach.looks_like) text += `. It looks like ${teach.looks_like}.`;
  }
  setStatus($("teach-status"), text, teach.ok);
}

const thumbnail = (id) => element("img", { src: `/api/view?id=${encodeURIComponent(id)}`, alt: "", loading: "lazy" });

function tile({ name, kind, views }) {
  const samples = new Set([0, 1, 2].map((third) => views[Math.floor((third * views.length) / 3)]));
  const particular = kind === null ? "" : ` · one ${kind || "object"}`;
  const onclick = () => {
    opened = name;
    $("new-name").value = name ?? "";
    showViews();
    open($("category"));
  };
  return element(
    "button",
    { className: "tile", onclick },
    ...[...samples].map(thumbnail),
    element("span", { className: name === null ? "name note" : "name" }, name ?? "background"),
    element("span", { className: "note" }, `${views.length} view${views.length === 1 ? "" : "s"}${particular}`),
  );
}

function showViews() {
  const views = opened === null ? model.background : model.categories.find(({ name }) => name === opened)?.views;
  if (!views?.length) return $("category").close();
  setText($("category-name"), opened ?? "background");
  $("rename").hidden = opened === null;
  const removable = (id) => {
    const remove = { ariaLabel: "Remove this view", onclick: action(() => changeIn($("category"), "remove_view", { id }, false)) };
    return element("div", { className: "view" }, thumbnail(id), element("button", remove, "×"));
  };
  $("views").replaceChildren(...views.map(removable));
}

// Rest the buttons whose meaning hangs on the model's state, for `ms` or until the next call.
function settle(ms) {
  const enable = (ready) => {
    for (const id of ["undo", "redo"]) $(id).disabled = !(ready && model[id]);
    for (const button of $("views").querySelectorAll("button")) button.disabled = !ready;
  };
  clearTimeout(settleTimer);
  enable(false);
  if (ms !== undefined) settleTimer = setTimeout(() => enable(true), ms);
}

let modelRequests = 0;
let modelShown = 0;
async function loadModel() {
  const request = ++modelRequests;
  const next = await call("model");
  if (request < modelShown) return;
  modelShown = request;
  join(next.session);
  if (next.state === model.state) return;
  const isFirst = !model.state;
  model = next;
  const background = model.background.length ? [{ name: null, kind: null, views: model.background }] : [];
  setText($("about"), `${model.file} · ${model.preset}`);
  $("categories").replaceChildren(...[...model.categories, ...background].map(tile));
  $("names").replaceChildren(...model.categories.map(({ name }) => element("option", { value: name })));
  setText($("undo"), model.undo ? `Undo: ${model.undo}` : "Undo");
  setText($("redo"), model.redo ? `Redo: ${model.redo}` : "Redo");
  if ($("category").open) showViews();
  settle(isFirst ? 0 : SETTLE_MS);
}

async function inspect(track) {
  held = { track, ...(await call("hold", { frame: frame.number, track })) };
  setText($("verdict"), verdict(held));
  $("held").src = held.picture;
  const row = ([name, value]) => [
    element("span", { className: "name" }, name),
    element("progress", { value }),
    element("span", {}, percent(value)),
  ];
  $("scores").replaceChildren(...held.scores.flatMap(row));
  $("explanation").hidden = true;
  $("truth").value = "";
  open($("inspect"));
}

function chooseTarget(track) {
  teachTrack = track;
  $("use-crop").hidden = !track;
  const advice = track ? `Object #${track}: turn it, or move the camera.` : "Hold the object in the dashed crop, and turn it slowly.";
  setText($("target"), advice);
}

const starting = new Set();
async function startGoal(kind, body) {
  if (starting.has(kind)) return;
  starting.add(kind);
  try {
    showGoal(kind, await call(kind, { ...body, number: goals[kind].number }));
  } finally {
    starting.delete(kind);
  }
}

// What was chosen for one teaching is never carried over to the next.
async function startTeaching(body) {
  await startGoal("teach", body);
  $("teach").reset();
  $("kind").hidden = true;
  chooseTarget(0);
}

$("fetch").onsubmit = action(() => {
  const query = $("query").value;
  chooseTarget(0);
  return goals.fetch.running && goals.fetch.query === query ? null : startGoal("fetch", { query });
});
$("teach").onsubmit = action(() => {
  const particular = $("particular").checked;
  $("stage").scrollIntoView({ block: "nearest" });
  return startTeaching({ category: $("name").value, track: teachTrack, particular, kind: particular ? $("kind").value : "" });
});
$("teach-background").onclick = action(() => startTeaching({ background: true }));
$("particular").onchange = () => ($("kind").hidden = !$("particular").checked);
$("use-crop").onclick = () => chooseTarget(0);
for (const goal of ["fetch", "teach"]) {
  $(`${goal}-cancel`).onclick = action(async () => showGoal(goal, await call("cancel", { goal, number: goals[goal].number })));
}
for (const direction of ["undo", "redo"]) {
  $(direction).onclick = action(async () => {
    settle();
    tell("Working …");
    tell(await change(direction, {}, false).finally(() => settle(SETTLE_MS)), true);
  });
}
$("correct").onsubmit = action(() => changeIn($("inspect"), "correct", { held: held.held, category: $("truth").value }));
$("is-background").onclick = action(() => changeIn($("inspect"), "correct", { held: held.held, background: true }));
$("why").onclick = action(async () => {
  const asked = held;
  tell("Working …");
  const { picture } = await call("explain", { held: asked.held });
  if (held !== asked) return;
  Object.assign($("explanation"), { src: picture, hidden: false });
  tell("");
});
$("choose").onclick = () => {
  chooseTarget(held.track);
  $("inspect").close();
  $("name").focus();
};
$("rename").onsubmit = action(() => changeIn($("category"), "rename", { old: opened, new: $("new-name").value }));
$("forget").onclick = action(() => changeIn($("category"), "forget", { category: opened }));
$("trouble").onclick = () => setText($("trouble"), "");

function showLink(text) {
  setText($("link"), text);
  $("link").classList.toggle("live", text === "live");
  $("stage").classList.toggle("stale", text !== "live");
}

for (;;) {
  if (document.hidden) {
    showLink("paused");
    await pause(300); // an unseen tab costs the robot nothing
    continue;
  }
  try {
    const now = await call(`live?after=${frame.number}&session=${session}`);
    join(now.session);
    if (now.state !== model.state) await loadModel();
    if (now.session !== session) continue;
    for (const kind of ["fetch", "teach"]) showGoal(kind, now[kind]);
    if (now.frame) {
      [frame, lastFrame] = [now.frame, Date.now()];
      showFrame();
    }
    showLink(Date.now() - lastFrame < STALE_MS ? "live" : "no camera");
  } catch {
    showLink("no connection");
    await pause(1000);
  }
}
