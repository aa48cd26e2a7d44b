// Sends a checkpoint to the API's own route. The list of entries follows it from there.
import { refresh } from "./live.js";
import { isNormaliser } from "./normaliser.js";

export function start(form) {
  const { player, file, normaliser, unnormalised } = form.elements;
  const options = form.querySelector("details");
  const remove = form.querySelector("[data-remove]");
  const bar = form.querySelector("progress");
  const status = form.querySelector("[role=status]");
  const button = form.querySelector("[type=submit]");
  const captionOf = (field) => field.parentElement.querySelector("[data-chosen]");
  const invitations = new Map([file, normaliser].map((field) => [field, captionOf(field).textContent]));
  const say = (text, tone = "") => Object.assign(status, { textContent: text, className: tone });

  function showChosen() {
    for (const [field, invitation] of invitations) {
      captionOf(field).textContent = field.files[0]?.name ?? invitation;
    }
    remove.hidden = !normaliser.files.length;
  }

  async function takeDrop(files, target) {
    const isOnNormaliser = files.length === 1 && normaliser.parentElement.contains(target);
    const fields = new Map();
    for (const each of files) {
      fields.set(isOnNormaliser || (await isNormaliser(each)) ? normaliser : file, each);
    }
    if (fields.size < files.length) {
      return say("Drop one checkpoint, and at most one normaliser.", "notice bad");
    }
    for (const [field, each] of fields) {
      const list = new DataTransfer();
      list.items.add(each);
      field.files = list.files;
    }
    showChosen();
    if (fields.has(file)) form.requestSubmit();
    else say(`${files[0].name} is the normaliser, and is sent with the checkpoint.`, "notice");
  }

  // An option that is folded away is not sent, since it may have been meant for an earlier file.
  function shownQuery() {
    const query = new URLSearchParams();
    for (const field of form.querySelectorAll("[data-query]")) {
      const isShown = options.open || !options.contains(field);
      if (isShown && field.value) query.set(field.name, field.value);
    }
    if (options.open && unnormalised.checked) query.set("normaliser", "none");
    return query;
  }

  async function send() {
    const weights = file.files[0];
    const statistics = normaliser.files[0];
    const query = shownQuery();
    if (weights.size > Number(form.dataset.mostBytes)) {
      return say(`${weights.name} is larger than this server takes.`, "notice bad");
    }
    if (statistics && query.has("normaliser")) {
      return say("Remove the normaliser, or untick “Play without a normaliser”.", "notice bad");
    }
    const body = new FormData();
    body.set("file", weights);
    if (statistics) body.set("normaliser", statistics);
    const name = encodeURIComponent(player.value.trim());
    button.disabled = true;
    bar.hidden = false;
    bar.value = 0;
    say("Uploading…");
    const answer = await post(`${form.dataset.upload}/${name}/checkpoints?${query}`, body, bar);
    button.disabled = false;
    bar.hidden = true;
    if (answer.status !== 202) {
      return say(answer.response?.detail ?? "The upload was cut off. Try it again.", "notice bad");
    }
    sayWhatItIs(answer.response);
    file.value = normaliser.value = "";
    showChosen();
    refresh();
  }

  function sayWhatItIs({ name, state, reason }) {
    if (state === "pending") say(`Uploaded as ${name}.`, "notice");
    else if (state === "rejected") say(`That file was rejected as ${name}: ${reason}`, "notice bad");
    else say(`That file is already ${name}.`, "notice");
  }

  // The whole page takes a drop, since one that misses would leave it for the file.
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      event.preventDefault();
      form.classList.toggle("dragging", type === "dragover");
    });
  }
  document.addEventListener("drop", ({ dataTransfer: { files }, target }) => {
    if (files.length && !button.disabled) takeDrop([...files], target);
  });
  form.addEventListener("change", showChosen);
  remove.addEventListener("click", () => {
    normaliser.value = "";
    say("");
    showChosen();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send();
  });
  showChosen(); // Firefox keeps a chosen file through a reload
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
