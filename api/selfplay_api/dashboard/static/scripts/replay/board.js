// A grid of `x`, `o` and `.`. The two seats differ in shape as well as in colour.
export function shape(name, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

export function board(style, toneOf) {
  const element = shape("svg", { class: `board ${style}`, role: "img" });
  const discs = style === "discs";
  const outline = (kind, r) =>
    discs
      ? shape("circle", { class: kind, r })
      : shape("rect", { class: kind, x: -0.47, y: -0.47, width: 0.94, height: 0.94, rx: 0.08 });

  function piece(mark, isNew) {
    const r = discs ? 0.13 : 0.24;
    const sign =
      mark === "x"
        ? shape("path", { class: "mark", d: `M${-r} ${-r}L${r} ${r}M${r} ${-r}L${-r} ${r}` })
        : shape("circle", { class: "mark", r: 1.15 * r });
    const parts = [discs && outline("disc", 0.42), sign, isNew && outline("last", 0.42)];
    return shape("g", { class: `piece ${toneOf("xo".indexOf(mark))}` }, ...parts.filter(Boolean));
  }

  function draw(rows, before) {
    const [width, height] = [rows[0].length + 0.3, rows.length + 0.3];
    const cells = rows.flatMap((row, y) =>
      [...row].map((mark, x) => {
        const held = mark === "." ? [] : [piece(mark, before?.[y][x] === ".")];
        const place = { transform: `translate(${x + 0.65} ${y + 0.65})` };
        return shape("g", place, outline("hole", 0.41), ...held);
      }),
    );
    element.setAttribute("viewBox", `0 0 ${width} ${height}`);
    element.ariaLabel = `The board, from the top: ${rows.join(", ")}`;
    element.replaceChildren(shape("rect", { class: "slab", width, height, rx: 0.3 }), ...cells);
  }
  return { element, draw };
}
