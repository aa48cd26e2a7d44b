// What a game drew or printed by itself.
const TERMINAL_CODE = /\x1b\[[\d;]*m/g;

export function text() {
  const element = Object.assign(document.createElement("pre"), { tabIndex: 0 });
  return { element, draw: (view) => (element.textContent = view.replace(TERMINAL_CODE, "")) };
}

export function image() {
  const element = document.createElement("canvas");
  Object.assign(element, { role: "img", ariaLabel: "The game's own picture" });
  let wanted;

  // Decoded here, so that the policy need not allow `data:` addresses.
  async function draw(view) {
    wanted = view;
    const bytes = Uint8Array.from(atob(view), (character) => character.charCodeAt(0));
    const bitmap = await createImageBitmap(new Blob([bytes]));
    if (wanted === view) {
      Object.assign(element, { width: bitmap.width, height: bitmap.height });
      element.getContext("2d").drawImage(bitmap, 0, 0);
    }
    bitmap.close();
  }
  return { element, draw };
}
