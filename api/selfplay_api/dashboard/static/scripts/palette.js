// The theme, and its colours in the form that a canvas takes.
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const announce = () => document.dispatchEvent(new Event("theme"));

export const SERIES = 6;

export function colour(name, opacity = 1) {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(--${name})`;
  const [red, green, blue] = getComputedStyle(probe).color.match(/[\d.]+/g);
  probe.remove();
  return `rgba(${red}, ${green}, ${blue}, ${opacity})`;
}

export function switchThemes(button) {
  const { dataset } = document.documentElement;
  systemIsDark.addEventListener("change", announce);
  button.addEventListener("click", () => {
    const system = systemIsDark.matches ? "dark" : "light";
    const next = (dataset.theme || system) === "dark" ? "light" : "dark";
    dataset.theme = next === system ? "" : next;
    announce();
    localStorage.setItem("theme", dataset.theme);
  });
}
