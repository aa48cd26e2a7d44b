// What the parts of a person's match share. A string among the children stays text.
import { SERIES } from "../palette.js";

export function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

export const toneOf = (seat) => `c${seat % SERIES}`;

export function percent(probability) {
  return probability < 0.005 ? "<1%" : `${Math.round(100 * probability)}%`;
}
