// Fetches the page again, and swaps in each `data-live` region that has changed.
const SECONDS = { calm: 4, busy: 1 };
const REST = 10; // times as long as the last fetch took, so a slow page cannot load the server

const regions = () => [...document.querySelectorAll("[data-live]")];
const served = new Map(); // each region's HTML as it came, before any script touched it
let pulse, started, timer;
let pausedByHand = false;
let selecting = false; // a swap would take the selection away, so that pauses the page too
let turn = 0;

const isPaused = () => pausedByHand || selecting;

export function keepLive(button, onSwap) {
  pulse = button;
  started = onSwap;
  for (const region of regions()) served.set(region.id, region.outerHTML);
  for (const log of document.querySelectorAll("[data-follow]")) log.scrollTop = log.scrollHeight;
  pulse.addEventListener("mousedown", (event) => event.preventDefault()); // the selection stays
  pulse.addEventListener("click", () => {
    pausedByHand = !isPaused();
    selecting = false;
    getSelection().removeAllRanges();
    pauseOrResume();
  });
  document.addEventListener("selectionchange", () => {
    if (selecting === hasSelection()) return;
    selecting = !selecting;
    pauseOrResume();
  });
  document.addEventListener("visibilitychange", () => isPaused() || refresh());
  rest("Live");
}

function hasSelection() {
  const selection = getSelection();
  return !selection.isCollapsed && regions().some((region) => selection.containsNode(region, true));
}

function pauseOrResume() {
  rest("Live");
  if (!isPaused()) refresh();
}

export async function refresh() {
  clearTimeout(timer);
  if (document.hidden || !regions().length) return;
  const began = performance.now();
  const mine = ++turn;
  const answer = await fetchPage();
  if (mine !== turn) return;
  if (answer.status === 200 && new URL(answer.responseURL).pathname !== location.pathname) {
    return location.reload(); // signed out
  }
  if (answer.status === 200 && !selecting) {
    for (const region of regions()) swap(region, answer.response.getElementById(region.id));
  }
  rest(answer.status === 200 ? "Live" : "Offline", REST * (performance.now() - began));
}

function rest(state, atLeast = 0) {
  clearTimeout(timer);
  pulse.textContent = pulse.dataset.state = isPaused() ? "Paused" : state;
  pulse.title = selecting ? "Updates wait while text is selected" : "Pause or resume the updates";
  pulse.hidden = !regions().length;
  const seconds = document.querySelector("[data-busy]") ? SECONDS.busy : SECONDS.calm;
  if (!isPaused()) timer = setTimeout(refresh, Math.min(60_000, Math.max(1000 * seconds, atLeast)));
}

// Unlike DOMParser, this parses HTML without passing a string that the policy would refuse.
function fetchPage() {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("GET", location.href);
    Object.assign(request, { responseType: "document", timeout: 30_000 });
    request.onloadend = () => resolve(request);
    request.send();
  });
}

function swap(old, fresh) {
  if (!fresh || fresh.outerHTML === served.get(old.id)) return;
  served.set(old.id, fresh.outerHTML);

  const focused = old.contains(document.activeElement) && document.activeElement;
  const places = new Map(scrollers(old).map(([key, box]) => [key, placeIn(box)]));
  const folds = [...old.querySelectorAll("details[id]")];
  old.replaceWith(fresh);
  for (const { id, open } of folds) document.getElementById(id)?.toggleAttribute("open", open);
  for (const [key, box] of scrollers(fresh)) {
    const { left, top, isAtEnd } = places.get(key) ?? { left: 0, top: 0, isAtEnd: true };
    box.scrollTo(left, isAtEnd && "follow" in box.dataset ? box.scrollHeight : top);
  }
  if (focused) twin(focused, fresh)?.focus({ preventScroll: true });
  started(fresh);
}

// Each box that scrolls, under a key that finds it again in the region's next version.
function scrollers(region) {
  return [...region.querySelectorAll(".scroll")].map((box, index) => [box.id || index, box]);
}

function placeIn({ scrollLeft, scrollTop, scrollHeight, clientHeight }) {
  return { left: scrollLeft, top: scrollTop, isAtEnd: scrollHeight - scrollTop - clientHeight < 4 };
}

function twin(element, within) {
  const key = (e) => e.id || e.getAttribute("href") || e.ariaLabel || e.parentElement.id;
  return [...within.querySelectorAll(element.localName)].find((e) => key(e) === key(element));
}
