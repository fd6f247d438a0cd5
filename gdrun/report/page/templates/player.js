"use strict";
// Every position and number comes ready-made in #tracks; this only chooses which to show.
const byId = (id) => document.getElementById(id);
const tracks = JSON.parse(byId("tracks").textContent);
const slider = byId("slider");
const button = byId("play");
const readouts = [...byId("readout").tBodies[0].rows];
const moments = [...new Set(tracks.flatMap((track) => track.iterations))].sort((a, b) => a - b);
const last = moments.length - 1;
const milliseconds = Math.min(10000, 400 * last);
let frame = null;

const groupOf = (chart, index) => byId(chart).querySelector(`[data-track="${index}"]`);

function show(moment) {
  const iteration = moments[moment];
  slider.value = moment;
  byId("moment").value = `iteration ${iteration.toLocaleString("en")}`;
  slider.setAttribute("aria-valuetext", byId("moment").value);
  tracks.forEach((track, index) => {
    const row = track.iterations.findLastIndex((recorded) => recorded <= iteration);
    track.numbers.forEach((cells, column) => (readouts[index].cells[column + 1].textContent = cells[row]));
    for (const [chart, points] of Object.entries(track.points)) {
      const group = groupOf(chart, index);
      const trail = points.slice(0, row + 1);
      group.querySelector(".trail").setAttribute("points", trail.join(" "));
      group.querySelector(".head").setAttribute("transform", `translate(${trail.at(-1)})`);
    }
  });
}

function pause() {
  cancelAnimationFrame(frame);
  frame = null;
  button.textContent = "Play";
}

// The moment grows with the square of the time, since most of a descent happens at its start.
function play() {
  const from = slider.valueAsNumber < last ? Math.sqrt(slider.valueAsNumber / last) : 0;
  const began = performance.now();
  button.textContent = "Pause";
  (function advance() {
    const progress = Math.min(1, from + (performance.now() - began) / milliseconds);
    show(Math.round(last * progress ** 2));
    if (progress < 1) frame = requestAnimationFrame(advance);
    else pause();
  })();
}

tracks.forEach((track, index) => {
  for (const [chart, points] of Object.entries(track.points)) {
    const group = groupOf(chart, index);
    group.querySelector(".ahead").setAttribute("points", points.join(" "));
    readouts[index].addEventListener("change", ({ target }) => group.classList.toggle("off", !target.checked));
  }
});
button.addEventListener("click", () => (frame === null ? play() : pause()));
slider.addEventListener("input", () => {
  pause();
  show(slider.valueAsNumber);
});
slider.max = last;
slider.disabled = button.disabled = last === 0;
show(last);
byId("player").hidden = false;
