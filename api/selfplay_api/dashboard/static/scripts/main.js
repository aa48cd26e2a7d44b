// Pages are whole as the server sends them. This adds what needs a script.
import { keepLive } from "./live.js";
import { switchThemes } from "./palette.js";

const PARTS = {
  "[data-chart]": () => import("./charts.js"),
  "[data-exhibition]": () => import("./exhibition/match.js"),
  "[data-film]": () => import("./replay/player.js"),
  "[data-upload]": () => import("./upload.js"),
  "[data-sign-in]": () => import("./ticket.js"),
};

function startParts(root) {
  for (const [selector, load] of Object.entries(PARTS)) {
    for (const element of root.querySelectorAll(selector)) {
      load().then(({ start }) => start(element));
    }
  }
}

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

switchThemes(document.getElementById("theme"));
keepLive(document.getElementById("pulse"), startParts);
startParts(document);
