// Plays and scrubs a film, which play/film.py writes.
import { SERIES } from "../palette.js";
import { board } from "./board.js";
import { map } from "./map.js";
import { image, text } from "./plain.js";

// Each makes an element, and a function that shows a frame in it.
const SCREENS = { board, image, map, text };
const FRAME_MILLISECONDS = { board: 600, image: 50, map: 125, text: 600 };
const SHORTEST = 6000; // so that a film of a few images is not over in a blink

export async function start(root) {
  const [screen, caption, play, slider, counter, speed] = [
    ".screen", ".caption", "[data-play]", "input", "output", "select",
  ].map((selector) => root.querySelector(selector));
  const film = await fetch(root.dataset.film).then((answer) => answer.json()).catch(() => null);
  if (!film?.frames) {
    screen.firstElementChild.textContent = "The replay could not be loaded. Reload the page to try again.";
    return;
  }

  const { frames, backdrop } = film;
  const last = frames.length - 1;
  const sides = JSON.parse(root.dataset.sides);
  const toneOf = (seat) => `c${sides.findIndex((seats) => seats.includes(seat)) % SERIES}`;
  const screens = {};
  let at = 0;
  let timer = null;

  function show(index) {
    slider.value = at = Math.max(0, Math.min(last, index));
    const frame = frames[at];
    const { element, draw } = (screens[frame.kind] ??= SCREENS[frame.kind](backdrop, toneOf));
    if (!element.isConnected) screen.replaceChildren(element);
    draw(frame.view, frames[at - 1]?.view);
    caption.textContent = frame.caption;
    counter.textContent = `${frame.step} / ${frames[last].step}`;
    slider.ariaValueText = `Step ${frame.step}. ${frame.caption}`;
  }

  function run(on) {
    clearTimeout(timer);
    play.textContent = on ? "Pause" : "Play";
    const usual = Math.max(FRAME_MILLISECONDS[frames[at].kind], Math.min(600, SHORTEST / last));
    timer = on ? setTimeout(advance, usual / speed.value) : null;
  }

  function advance() {
    show(at + 1);
    run(at < last);
  }

  function seek(index) {
    run(false);
    show(index);
  }

  play.addEventListener("click", () => {
    if (!timer && at === last) show(0);
    run(!timer);
  });
  slider.addEventListener("input", () => seek(slider.valueAsNumber));
  root.addEventListener("keydown", (event) => {
    const target = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: last }[event.key];
    if (event.target === speed || event.altKey || event.metaKey) return;
    if (target !== undefined) seek(target);
    else if (event.key === " " && event.target !== play) play.click();
    else return;
    event.preventDefault();
  });
  document.addEventListener("theme", () => show(at));

  slider.max = last;
  play.disabled = slider.disabled = false;
  show(0);
  run(!matchMedia("(prefers-reduced-motion: reduce)").matches);
}
