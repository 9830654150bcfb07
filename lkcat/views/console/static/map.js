// The objects that the robot remembers, as a list and as a plan from above.

import { $, element, pause, setStatus, setText } from "./elements.js";

const PERIOD_MS = 1000;
const MARGIN_M = 0.4;

let query = "";
let requests = 0;

function ago(seconds) {
  if (seconds === null) return "earlier";
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]].find(([size]) => seconds >= 2 * size) ?? [];
  return unit ? `${Math.floor(seconds / size)} ${unit} ago` : "just now";
}

function card({ id, category, colours, surface, age, picture }) {
  const where = surface ? `on the ${surface} · ` : "";
  const name = element("span", { className: "name" }, [colours[0], category].filter(Boolean).join(" "));
  const note = element("span", { className: "note" }, `#${id} · ${where}${ago(age)}`);
  return element("div", { className: "remembered" }, element("img", { src: picture, alt: "" }), name, note);
}

// The map's x is to the right and its y upward, at one scale.
function plan(objects, camera) {
  const marks = objects.map(({ id, pose }) => [pose.position, `${id}`, "spot"]);
  if (camera) marks.push([camera, "robot", "spot robot"]);
  const ends = [0, 1].map((axis) => [Math.min, Math.max].map((end) => end(...marks.map(([at]) => at[axis]))));
  const { clientWidth: width, clientHeight: height } = $("plan");
  const scale = Math.min(...[width, height].map((side, axis) => side / (ends[axis][1] - ends[axis][0] + 2 * MARGIN_M)));
  return marks.map(([at, text, className]) => {
    const [x, y] = ends.map(([low, high], axis) => scale * (at[axis] - (low + high) / 2));
    const spot = element("span", { className }, text);
    Object.assign(spot.style, { left: `${width / 2 + x}px`, top: `${height / 2 - y}px` });
    return spot;
  });
}

async function refresh() {
  const request = ++requests;
  const response = await fetch(`/api/map?query=${encodeURIComponent(query)}`, { signal: AbortSignal.timeout(10000) });
  const map = response.ok ? await response.json() : { message: await response.text(), objects: [], total: 0 };
  if (request !== requests) return;
  const more = map.total > map.objects.length ? `; the first ${map.objects.length} are shown` : "";
  const hint = response.ok && !map.frame ? "; it takes depth and the robot's transforms" : "";
  setStatus($("map-status"), map.message + more + hint, response.ok ? undefined : false);
  setText($("map-trouble"), map.trouble ?? "");
  $("map-view").hidden = !map.objects.length;
  $("remembered").replaceChildren(...map.objects.map(card));
  $("plan").replaceChildren(...plan(map.objects, map.camera));
}

const show = () => refresh().then(() => $("map").classList.remove("stale"), () => $("map").classList.add("stale"));

$("map").onsubmit = (event) => {
  event.preventDefault();
  query = $("map-query").value;
  show();
};

(async () => {
  for (;;) {
    if (!document.hidden) await show();
    await pause(PERIOD_MS);
  }
})();
