// Whatever comes from the robot or the user goes into the page as text, never as markup.

const $ = (id) => document.getElementById(id);
const percent = (share) => `${Math.round(share * 100)}%`;
const verdict = (thing) => (thing.category === null ? "unknown" : `${thing.category} ${percent(thing.confidence)}`);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const STALE_MS = 2000;

let frame = { number: 0 };
let model = { categories: [], background: [] };
let goals = {};
let held = null; // the view in the inspect dialog
let opened = null; // the name in the category dialog; null is the background
let teachTrack = 0; // 0 is the crop
let toastTimer;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function setStatus(node, text, ok) {
  setText(node, text);
  node.classList.toggle("ok", ok === true);
  node.classList.toggle("failed", ok === false);
}

async function call(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/api/${path}`, body ? post : { signal: AbortSignal.timeout(10000) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function tell(text, ok) {
  const place = document.querySelector("dialog[open] .status") ?? $("toast");
  setStatus(place, text, ok);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => setText($("toast"), ""), 6000);
}

// A handler that shows its failure, and that a double click cannot run twice.
function action(work) {
  let busy = false;
  return async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    try {
      await work(event);
    } catch (error) {
      tell(error.message, false);
    }
    busy = false;
  };
}

async function change(path, body, dialog) {
  tell("Working …");
  const { message } = await call(path, body);
  dialog?.close();
  await loadModel();
  tell(message, true);
}

function open(dialog) {
  setText(dialog.querySelector(".status"), "");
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
  const chosen = goals.teach?.running ? goals.teach.track : teachTrack || goals.fetch?.track;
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

function showGoals() {
  const { fetch: asked, teach } = goals;
  $("fetch-cancel").hidden = !asked?.running;
  const where = asked?.centre ? `; centre (${asked.centre.map((m) => m.toFixed(2)).join(", ")}) in ${asked.frame}` : "";
  setStatus($("fetch-status"), asked ? asked.message + where : "", asked?.ok);

  $("teach-cancel").hidden = $("progress").hidden = !teach?.running;
  $("teach-start").hidden = $("teach-background").hidden = Boolean(teach?.running);
  let text = teach?.message ?? "";
  if (teach?.running) {
    $("progress").value = teach.views / teach.wanted;
    text = teach.views ? `${teach.views} of ${teach.wanted} views: ${teach.hint}` : teach.hint;
    if (teach.looks_like) text += `. It looks like ${teach.looks_like}.`;
  }
  setStatus($("teach-status"), text, teach?.ok);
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
    const remove = { ariaLabel: "Remove this view", onclick: action(() => change("remove_view", { id })) };
    return element("div", { className: "view" }, thumbnail(id), element("button", remove, "×"));
  };
  $("views").replaceChildren(...views.map(removable));
}

async function loadModel() {
  const next = await call("model");
  if (JSON.stringify(next) === JSON.stringify(model)) return;
  model = next;
  const background = model.background.length ? [{ name: null, kind: null, views: model.background }] : [];
  setText($("about"), `${model.file} · ${model.preset}`);
  $("categories").replaceChildren(...[...model.categories, ...background].map(tile));
  $("names").replaceChildren(...model.categories.map(({ name }) => element("option", { value: name })));
  setText($("undo"), model.undo ? `Undo: ${model.undo}` : "Undo");
  $("undo").disabled = !model.undo;
  if ($("category").open) showViews();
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

async function startGoal(goal, body) {
  goals[goal] = await call(goal, body);
  showGoals();
}

$("fetch").onsubmit = action(() => {
  chooseTarget(0);
  return startGoal("fetch", { query: $("query").value });
});
$("teach").onsubmit = action(() => {
  const particular = $("particular").checked;
  $("stage").scrollIntoView({ block: "nearest" });
  return startGoal("teach", { category: $("name").value, track: teachTrack, particular, kind: particular ? $("kind").value : "" });
});
$("teach-background").onclick = action(() => startGoal("teach", { background: true, track: teachTrack }));
$("particular").onchange = () => ($("kind").hidden = !$("particular").checked);
$("use-crop").onclick = () => chooseTarget(0);
for (const goal of ["fetch", "teach"]) $(`${goal}-cancel`).onclick = action(() => call("cancel", { goal }));
$("undo").onclick = action(() => change("undo", {}));
$("correct").onsubmit = action(() => change("correct", { held: held.held, category: $("truth").value }, $("inspect")));
$("is-background").onclick = action(() => change("correct", { held: held.held, background: true }, $("inspect")));
$("why").onclick = action(async () => {
  tell("Working …");
  Object.assign($("explanation"), { src: (await call("explain", { held: held.held })).picture, hidden: false });
  tell("");
});
$("choose").onclick = () => {
  chooseTarget(held.track);
  $("inspect").close();
  $("name").focus();
};
$("rename").onsubmit = action(() => change("rename", { old: opened, new: $("new-name").value }, $("category")));
$("forget").onclick = action(() => change("forget", { category: opened }, $("category")));

function showLink(text) {
  setText($("link"), text);
  $("link").classList.toggle("live", text === "live");
  $("stage").classList.toggle("stale", text !== "live");
}

let edition = 0;
let lastFrame = 0;
for (;;) {
  if (document.hidden) {
    await pause(300); // an unseen tab costs the robot nothing
    continue;
  }
  try {
    const state = await call(`live?after=${frame.number}`);
    goals = state;
    if (state.frame) {
      frame = state.frame;
      lastFrame = Date.now();
      showFrame();
    }
    showGoals();
    showLink(Date.now() - lastFrame < STALE_MS ? "live" : "no camera");
    if (state.edition !== edition) await loadModel();
    edition = state.edition;
  } catch {
    showLink("no connection");
    edition = 0;
    await pause(1000);
  }
}
