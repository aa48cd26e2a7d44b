// The replay's board, with its coordinates, and a target to click or press for each legal move.
import { board, shape } from "../replay/board.js";
import { percent, toneOf } from "./elements.js";

const MARGIN = 0.15; // from the slab's edge to its first cell
const centre = (index) => index + MARGIN + 0.5;

export function playableBoard(style, onMove) {
  const { element, draw: drawPieces } = board(style, toneOf);
  element.setAttribute("role", "group");
  let settled = null; // the rows at the person's last turn
  let before = null; // and at the one before, to mark what is new
  let placed = null;

  function draw(match, pending) {
    const { rows, drops } = match.view.board;
    if (match.state !== "waiting" && String(rows) !== String(settled)) {
      before = placed ?? settled;
      settled = rows;
      placed = null;
    }
    // In a dark game, the cell may turn out to be taken.
    if (pending?.cell && match.hides_nothing) placed = withMark(rows, pending.cell, "xo"[match.seat]);
    if (placed) drawPieces(placed, rows);
    else drawPieces(rows, before);

    const size = 0.045 * Math.max(rows.length, rows[0].length); // of the coordinates' letters
    const left = drops ? 0 : 1.8 * size;
    const top = 1.5 * size;
    const width = rows[0].length + 2 * MARGIN;
    const height = rows.length + 2 * MARGIN;
    element.setAttribute("viewBox", `${-left} ${-top} ${width + 2 * left} ${height + top}`);
    const odds = new Map(match.hint?.moves.map((move) => [move.id, move.probability]));
    const legal = match.moves.filter((move) => move.cell);
    // Where an empty cell may not be a move, as in Othello, those that are get a dot.
    const dotted = !drops && !odds.size && legal.length < rows.join("").split(".").length - 1;
    const targets = legal.map((move) => {
      const made = target(move, drops ? rows.length : 0, toneOf(match.seat), odds.get(move.id));
      const [cy, cx] = move.cell.map(centre);
      if (dotted) made.append(shape("circle", { class: "dot", cx, cy, r: 0.08 }));
      return made;
    });
    element.append(coordinates(rows, drops, size), ...targets);
  }

  // With a `column` of so many cells, all of it can be clicked.
  function target(move, column, tone, probability) {
    const [y, x] = move.cell.map(centre);
    const reach = { x: x - 0.5, y: column ? MARGIN : y - 0.5, width: 1, height: column || 1, rx: 0.1 };
    const label = `Play ${move.name}${probability ? `, ${percent(probability)}` : ""}`;
    const made = shape(
      "g",
      { class: `target ${tone}`, role: "button", tabindex: 0, "aria-label": label, "data-x": x },
      shape("rect", { class: "reach", ...reach }),
      shape("circle", { class: "ghost", cx: x, cy: y, r: 0.36, "fill-opacity": 0.5 * (probability ?? 0) }),
      shape("text", { class: "odds", x, y }, probability >= 0.005 ? percent(probability) : ""),
    );
    made.addEventListener("click", () => onMove(move));
    made.addEventListener("keydown", (event) => {
      const inColumn = [...element.querySelectorAll(`[data-x="${x}"]`)];
      const next = {
        ArrowLeft: made.previousElementSibling,
        ArrowRight: made.nextElementSibling,
        ArrowUp: inColumn[inColumn.indexOf(made) - 1],
        ArrowDown: inColumn[inColumn.indexOf(made) + 1],
      };
      if (event.key === "Enter" || event.key === " ") onMove(move);
      else if (next[event.key]?.matches(".target")) next[event.key].focus();
      else return;
      event.preventDefault();
    });
    return made;
  }
  return { element, draw };
}

function withMark(rows, [row, column], mark) {
  return rows.with(row, [...rows[row]].with(column, mark).join(""));
}

// As the moves are named.
function coordinates(rows, drops, size) {
  const letter = (column) => String.fromCharCode(97 + (column % 26)).repeat(1 + column / 26);
  const columns = [...rows[0]].map((_, column) =>
    shape("text", { x: centre(column), y: -0.7 * size }, drops ? `${column + 1}` : letter(column)),
  );
  const numbers = rows.map((_, row) => shape("text", { x: -0.9 * size, y: centre(row) }, `${row + 1}`));
  const attributes = { class: "coordinates", "font-size": 0.8 * size, "aria-hidden": true };
  return shape("g", attributes, ...columns, ...(drops ? [] : numbers));
}
