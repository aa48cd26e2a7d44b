// Fetches the page again, and swaps in each `data-live` region that has changed.
const SECONDS = { calm: 4, busy: 1 };
const REST = 10; // times as long as the last fetch took, so a slow page cannot load the server

const regions = () => [...document.querySelectorAll("[data-live]")];
const served = new Map(); // each region's HTML as it came, before any script touched it
let pulse, started, timer;
let paused = false;
let turn = 0;

export function keepLive(button, onSwap) {
  [pulse, started] = [button, onSwap];
  for (const region of regions()) served.set(region.id, region.outerHTML);
  pulse.addEventListener("click", () => {
    paused = !paused;
    if (paused) rest("Paused");
    else refresh();
  });
  document.addEventListener("visibilitychange", () => document.hidden || paused || refresh());
  rest("Live");
}

export async function refresh() {
  clearTimeout(timer);
  if (document.hidden || !regions().length) return;
  const [began, mine] = [performance.now(), ++turn];
  const answer = await fetchPage();
  if (mine !== turn) return;
  if (answer.status === 200 && new URL(answer.responseURL).pathname !== location.pathname) {
    return location.reload(); // signed out
  }
  if (answer.status === 200) {
    for (const region of regions()) swap(region, answer.response.getElementById(region.id));
  }
  rest(answer.status === 200 ? "Live" : "Offline", REST * (performance.now() - began));
}

function rest(state, atLeast = 0) {
  clearTimeout(timer);
  pulse.textContent = pulse.dataset.state = paused ? "Paused" : state;
  pulse.hidden = !regions().length;
  const seconds = document.querySelector("[data-busy]") ? SECONDS.busy : SECONDS.calm;
  if (!paused) timer = setTimeout(refresh, Math.min(60_000, Math.max(1000 * seconds, atLeast)));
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
  const selection = getSelection();
  if (!selection.isCollapsed && selection.containsNode(old, true)) return;
  served.set(old.id, fresh.outerHTML);

  const focused = old.contains(document.activeElement) && document.activeElement;
  const scrolled = [...old.querySelectorAll(".scroll")].map((e) => [e.scrollLeft, e.scrollTop]);
  const folds = [...old.querySelectorAll("details[id]")];
  old.replaceWith(fresh);
  for (const { id, open } of folds) document.getElementById(id)?.toggleAttribute("open", open);
  fresh.querySelectorAll(".scroll").forEach((each, n) => each.scrollTo(...(scrolled[n] ?? [0, 0])));
  if (focused) twin(focused, fresh)?.focus({ preventScroll: true });
  started(fresh);
}

function twin(element, within) {
  const key = (e) => e.id || e.getAttribute("href") || e.ariaLabel || e.parentElement.id;
  return [...within.querySelectorAll(element.localName)].find((e) => key(e) === key(element));
}
