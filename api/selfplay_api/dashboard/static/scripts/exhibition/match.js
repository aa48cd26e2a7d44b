// A person's match. The API says what the seat may see and do, so this knows no game's rules.
import { image, text } from "../replay/plain.js";
import { element, toneOf } from "./elements.js";
import { opinionsOf } from "./opinions.js";
import { playableBoard } from "./targets.js";

const WAIT_SECONDS = 20;
const RETRY_MILLISECONDS = 2000;

export function start(root) {
  const part = (name) => root.querySelector(`[data-${name}]`);
  const screen = root.querySelector(".screen");
  const fair = root.querySelector("[name=fair]");
  const all = root.querySelector("[name=all]");
  const screens = { text: text(), image: image(), board: null };
  let match = null;
  let latest = 0; // of the requests, since a slow answer must not replace a newer one
  let hadFocus = false;

  // The answer, or null once the trouble is on the page. `retry` is called if that may pass.
  async function ask(path, options, retry) {
    const mine = ++latest;
    const answer = await fetch(root.dataset.exhibition + path, options).catch(() => null);
    const body = await answer?.json().catch(() => null);
    if (mine !== latest) return null;
    const isSound = Boolean(answer?.ok && body);
    part("trouble").hidden = isSound;
    if (isSound) return body;
    part("trouble").textContent = body?.detail ?? "The server does not answer. Trying again…";
    if (!body || answer.status === 429 || answer.status >= 500) {
      setTimeout(() => mine === latest && retry(), RETRY_MILLISECONDS);
    } else if (answer.status === 409) {
      follow(); // it has moved on in another window
    }
    return null;
  }

  async function follow(wait = 0) {
    const insight = fair.checked ? (all.checked ? "all" : "fair") : "none";
    const answer = await ask(`?insight=${insight}&wait=${wait}`, {}, follow);
    if (!answer) return;
    show(answer);
    if (answer.state === "waiting") follow(WAIT_SECONDS);
  }

  async function make(move) {
    if (match.state !== "your turn") return;
    hadFocus = root.querySelector(".exhibition :focus-visible") !== null;
    const body = JSON.stringify({ move: move.id, turn: match.turn });
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body };
    const send = async () => {
      const answer = await ask("/moves", options, send);
      if (answer?.waiting_for) show(answer);
      if (answer) follow(WAIT_SECONDS);
    };
    show({ ...match, state: "waiting", moves: [], hint: null }, move);
    await send();
  }

  // `pending` is the person's move, which no worker has made yet.
  function show(now, pending = null) {
    match = now;
    const rivals = [...new Set(now.lineup.map((each) => each.snapshot).filter(Boolean))];
    const thinking = now.view ? `${rivals.join(", ")}: thinking…` : "Starting the match…";
    const waiting = now.waiting_for ? `Waiting for ${now.waiting_for}.` : thinking;
    part("status").textContent = now.verdict ?? (now.state === "waiting" ? waiting : "Your turn");
    part("again").hidden = !now.verdict;
    fair.disabled = all.disabled = pending !== null;
    part("spoiler").hidden = !fair.checked || now.hides_nothing;
    if (now.view) showView(now, pending);
    showMoves(now.moves.filter((move) => !move.cell));
    showHistory(now);
    if (now.state !== "waiting" || !fair.checked) {
      part("opinions").replaceChildren(...(fair.checked ? opinionsOf(now) : []));
    }
    root.querySelectorAll("[data-score]").forEach((cell, seat) => {
      cell.textContent = now.scores ? Number(now.scores[seat].toPrecision(6)) : "";
    });
    if (hadFocus && now.state !== "waiting") {
      root.querySelector(".target, [data-moves] button, [data-again]:not([hidden]) button")?.focus();
      hadFocus = false;
    }
  }

  function showView(now, pending) {
    const { board, image: picture, text: words } = now.view;
    const kind = board ? "board" : picture ? "image" : "text";
    if (board) (screens.board ??= playableBoard(board.style, make)).draw(now, pending);
    else screens[kind].draw(picture ?? words);
    screen.dataset.kind = kind;
    if (!screens[kind].element.isConnected) screen.replaceChildren(screens[kind].element);
  }

  function showMoves(moves) {
    if (match.state === "waiting") {
      for (const button of part("moves").children) button.disabled = true;
      return;
    }
    const buttons = moves.map((move) =>
      element("button", { type: "button", onclick: () => make(move) }, move.name),
    );
    part("moves").replaceChildren(...buttons);
  }

  function showHistory({ history, lineup }) {
    const list = part("history");
    const items = history.map(({ seat, name }) => {
      const swatch = element("i", { className: `swatch ${toneOf(seat)}` });
      const who = element("span", { className: "unseen" }, `${lineup[seat].seat}: `);
      return element("li", { title: lineup[seat].seat }, swatch, who, name);
    });
    list.replaceChildren(...items);
    list.parentElement.hidden = !items.length;
    list.scrollTop = list.scrollHeight;
  }

  // Only the harmless switch is remembered for the next match.
  fair.checked = sessionStorage.getItem("insight") === "true";
  for (const box of [fair, all]) {
    box.addEventListener("change", () => {
      all.checked &&= fair.checked;
      sessionStorage.setItem("insight", fair.checked);
      follow();
    });
  }
  follow();
}
