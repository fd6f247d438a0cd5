"use strict";
// Every position and number comes ready-made in #played; this only chooses which to show.
const byId = (id) => document.getElementById(id);
const { clock, knobs, best, tracks } = JSON.parse(byId("played").textContent);
const slider = byId("slider");
const button = byId("play");
const readouts = [...byId("readout").tBodies[0].rows];
const groupsOf = (lane) => [...document.querySelectorAll(`[data-track="${lane}"]`)];
// The tracks on show, and every time at which one of them has a row.
let lanes = [];
let moments = [];
let frame = null;

function unpack({ times, numbers, lines }, lane) {
  const drawn = groupsOf(lane).map((group) => {
    const line = lines[group.closest("svg[id]").id];
    return { ...line, group, points: line.points.split(" ") };
  });
  return { times, numbers: numbers.map((cells) => cells.split(" ")), lines: drawn };
}

// A mark is hidden while its point lies outside the panel.
function put(group, mark, point, angle = 0) {
  const [x, y] = point?.split(",").map(Number) ?? [-9, -9];
  const { width, height } = group.closest(".panel");
  const isInside = x > -1 && y > -1 && x < width.baseVal.value + 1 && y < height.baseVal.value + 1;
  group.querySelector(mark).classList.toggle("off", !isInside);
  group.querySelector(mark).setAttribute("transform", `translate(${x},${y}) rotate(${angle})`);
}

function show(moment) {
  const time = moments[moment];
  slider.value = moment;
  byId("moment").value = `${clock} ${time.toLocaleString("en", time % 1 ? { maximumSignificantDigits: 6 } : {})}`;
  slider.setAttribute("aria-valuetext", byId("moment").value);
  lanes.forEach(({ times, numbers, lines }, lane) => {
    const row = times.findLastIndex((recorded) => recorded <= time);
    numbers.forEach((cells, column) => (readouts[lane].cells[column + 1].textContent = cells[row]));
    for (const { group, points, angle, lag } of lines) {
      const trail = points.slice(0, row + 1 + (row && lag));
      const hasLeft = angle !== null && trail.length === points.length;
      group.querySelector(".trail").setAttribute("points", trail.join(" "));
      put(group, ".head", hasLeft ? null : trail.at(-1));
      put(group, ".arrow", hasLeft ? trail.at(-1) : null, angle ?? 0);
    }
  });
}

// Other tracks are taken up at the same time, or at their end if the last ones were at theirs.
function load(chosen) {
  const time = slider.valueAsNumber < moments.length - 1 ? moments[slider.valueAsNumber] : Infinity;
  lanes = chosen.map(unpack);
  moments = [...new Set(lanes.flatMap(({ times }) => times))].sort((a, b) => a - b);
  for (const { group, points } of lanes.flatMap(({ lines }) => lines)) {
    group.querySelector(".ahead").setAttribute("points", points.join(" "));
    put(group, ".start", points[0]);
  }
  slider.max = moments.length - 1;
  slider.disabled = button.disabled = moments.length === 1;
  show(moments.findLastIndex((each) => each <= time));
}

function pause() {
  cancelAnimationFrame(frame);
  frame = null;
  button.textContent = "Play";
}

// The moment grows with the square of the time, since most of a descent happens at its start.
function play() {
  const last = moments.length - 1;
  const from = slider.valueAsNumber < last ? Math.sqrt(slider.valueAsNumber / last) : 0;
  const began = performance.now();
  button.textContent = "Pause";
  (function advance() {
    const progress = Math.min(1, from + (performance.now() - began) / Math.min(10000, 400 * last));
    show(Math.round(last * progress ** 2));
    if (progress < 1) frame = requestAnimationFrame(advance);
    else pause();
  })();
}

const dials = knobs.map((_, knob) => byId(`knob-${knob}`));

function choose(track) {
  pause();
  dials.forEach((dial, knob) => {
    const value = knobs[knob][1][track.place[knob]];
    dial.value = track.place[knob];
    dial.setAttribute("aria-valuetext", value);
    dial.nextElementSibling.value = value;
  });
  byId("chosen").textContent = track.outcome;
  byId("best")?.setAttribute("aria-pressed", track === tracks[best]);
  load([track]);
}

// Where a grid has gaps, the slider that was moved has its way, and the others follow.
function nearest(moved) {
  const distance = ({ place }) =>
    place.reduce((sum, at, knob) => sum + Math.abs(at - dials[knob].value) * (knob === moved ? 1e6 : 1), 0);
  return tracks.reduce((found, track) => (distance(track) < distance(found) ? track : found));
}

dials.forEach((dial, knob) => dial.addEventListener("input", () => choose(nearest(knob))));
byId("best")?.addEventListener("click", () => choose(tracks[best]));
byId("zoom")?.addEventListener("change", ({ target }) => {
  byId("path").classList.toggle("off", target.checked);
  byId("closeup").classList.toggle("off", !target.checked);
});
readouts.forEach((row, lane) =>
  row.addEventListener("change", ({ target }) =>
    groupsOf(lane).forEach((group) => group.classList.toggle("off", !target.checked)),
  ),
);
button.addEventListener("click", () => (frame === null ? play() : pause()));
slider.addEventListener("input", () => {
  pause();
  show(slider.valueAsNumber);
});
for (const control of [slider, ...dials]) {
  control.addEventListener("keydown", (event) => {
    if (event.key !== " ") return;
    event.preventDefault();
    button.click();
  });
}
if (dials.length) choose(tracks[best ?? 0]);
else load(tracks);
byId("player").hidden = false;
