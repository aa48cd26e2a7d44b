// Sends a file to the API's own route. The list of entries follows it from there.
import { refresh } from "./live.js";

export function start(form) {
  const { player, file, normaliser } = form.elements;
  const [chosen, bar, status, button] = ["[data-chosen]", "progress", "[role=status]", "button"].map(
    (selector) => form.querySelector(selector),
  );
  const invitation = chosen.textContent;
  const showChosen = () => (chosen.textContent = file.files[0]?.name ?? invitation);
  const say = (text, tone = "") => Object.assign(status, { textContent: text, className: tone });

  file.addEventListener("change", showChosen);
  // The whole page takes a drop, since one that misses would leave it for the file.
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      event.preventDefault();
      form.classList.toggle("dragging", type === "dragover");
    });
  }
  document.addEventListener("drop", ({ dataTransfer: { files } }) => {
    if (!files.length || button.disabled) return;
    if (files.length > 1) return say("Drop one file at a time.", "notice bad");
    file.files = files;
    showChosen();
    form.requestSubmit();
  });

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const [[weights], [statistics]] = [file.files, normaliser.files];
    if (weights.size > Number(form.dataset.mostBytes)) {
      return say(`${weights.name} is larger than this server takes.`, "notice bad");
    }
    const body = new FormData();
    body.set("file", weights);
    if (statistics) body.set("normaliser", statistics);
    const stated = [...form.querySelectorAll("[data-query]")].filter(({ value }) => value);
    const query = new URLSearchParams(stated.map(({ name, value }) => [name, value]));
    const name = encodeURIComponent(player.value.trim());
    [button.disabled, bar.hidden, bar.value] = [true, false, 0];
    say("Uploading…");
    const answer = await post(`${form.dataset.upload}/${name}/checkpoints?${query}`, body, bar);
    [button.disabled, bar.hidden] = [false, true];
    if (answer.status !== 202) {
      return say(answer.response?.detail ?? "The upload was cut off. Try it again.", "notice bad");
    }
    const snapshot = answer.response;
    const known = snapshot.state !== "pending";
    say(known ? `That file is already ${snapshot.name}.` : `Uploaded as ${snapshot.name}.`, "notice");
    file.value = normaliser.value = "";
    showChosen();
    refresh();
  });
  button.disabled = false;
}

// `fetch` cannot tell how much of a body has gone.
function post(address, body, bar) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("POST", address);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded, total }) => total && (bar.value = loaded / total);
    request.onloadend = () => resolve(request);
    request.send(body);
  });
}
