// What snapshots make of a decision: a bar for each likely move, and the value.
import { shape } from "../replay/board.js";
import { element, percent } from "./elements.js";

const MOST_MOVES = 7;

export function opinionsOf({ hint, opinions, lineup, state }) {
  const blocks = opinions.slice(-3).map((opinion) => {
    const { seat, snapshot } = lineup[opinion.seat];
    const who = lineup.length > 2 ? `${snapshot}, as ${seat},` : snapshot;
    return block(`${who} played ${opinion.played}`, opinion);
  });
  if (hint) return [block("In your seat, it would play", hint), ...blocks];
  const why = "There is no hint, since no network in this match can take your seat.";
  return state === "your turn" ? [element("small", {}, why), ...blocks] : blocks;
}

function block(title, { moves, value, played }) {
  const figure = value === null ? "" : `value ${value > 0 ? "+" : ""}${value.toFixed(2)}`;
  const heading = element("header", {}, element("h3", {}, title), element("small", {}, figure));
  const shown = moves.filter((move, place) => place < MOST_MOVES || move.name === played);
  const rows = shown.flatMap(({ name, probability }) => [
    element("dt", { className: name === played ? "strong" : "" }, name),
    element("dd", {}, meter(probability), element("span", {}, percent(probability))),
  ]);
  const none = element("small", {}, "It gives no probabilities.");
  return element("article", { className: "opinion" }, heading, rows.length ? element("dl", {}, ...rows) : none);
}

function meter(share) {
  const bar = (attributes) => shape("rect", { height: "100%", rx: 3, ...attributes });
  const track = bar({ class: "track", width: "100%" });
  return shape("svg", { class: "meter", "aria-hidden": true }, track, bar({ width: `${100 * share}%` }));
}
