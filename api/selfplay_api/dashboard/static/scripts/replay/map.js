// Neural MMO from above, as nmmo/game/camera.py sees it. The land is pale, so that seats stand out.
import { colour } from "../palette.js";

const [GRASS, WATER, BARE] = ["#cfdcb8", "#a9cfe0", "#ddd6b8"];
// By nmmo's numbers for its materials.
const MATERIALS = [
  "#2a313c", WATER, GRASS, BARE, "#a3c088", "#8d9199", BARE, "#a8917c",
  BARE, "#6f9668", BARE, "#c3b2dc", BARE, "#dcd98a", WATER, "#86b8d2",
];
const PIXELS = 1100;

export function map(land, toneOf) {
  const size = land.length;
  const tile = Math.ceil(PIXELS / size);
  const sized = () => Object.assign(document.createElement("canvas"), { width: size * tile, height: size * tile });
  const [element, terrain] = [sized(), sized()];
  Object.assign(element, { className: "map", role: "img", ariaLabel: "The map" });
  const pen = element.getContext("2d");
  const centre = (cell) => [((cell % size) + 0.5) * tile, (Math.floor(cell / size) + 0.5) * tile];
  const materials = [...land.join("")].map((digit) => MATERIALS[parseInt(digit, 16)]);

  function square(on, cell, fill, side = tile) {
    const [x, y] = centre(cell);
    on.fillStyle = fill;
    on.fillRect(x - side / 2, y - side / 2, side, side);
  }
  materials.forEach((fill, cell) => square(terrain.getContext("2d"), cell, fill));

  function draw({ seats, npcs, attacks, harvested }) {
    const radius = Math.max(0.46 * tile, 8);
    const tones = {};
    pen.drawImage(terrain, 0, 0);
    for (const cell of harvested) square(pen, cell, materials[cell] === MATERIALS[15] ? WATER : BARE);
    for (const cell of npcs) square(pen, cell, "#39404d", 0.85 * radius);
    Object.assign(pen, { strokeStyle: "#b3140a", lineWidth: radius / 3 });
    for (const [from, to] of attacks) {
      pen.beginPath();
      pen.moveTo(...centre(from));
      pen.lineTo(...centre(to));
      pen.stroke();
    }
    // A disc is as full as its seat's health.
    Object.assign(pen, { strokeStyle: "#16202e", lineWidth: radius / 6 });
    for (const [seat, cell, health] of seats) {
      const [[x, y], tone] = [centre(cell), toneOf(seat)];
      const fill = (tones[tone] ??= colour(tone));
      for (const [share, style] of [[1, "#fff"], [health / 100, fill]]) {
        pen.beginPath();
        pen.moveTo(x, y);
        pen.arc(x, y, radius, -Math.PI / 2, (2 * share - 0.5) * Math.PI);
        pen.fillStyle = style;
        pen.fill();
      }
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.stroke();
    }
  }
  return { element, draw };
}
