// Tells a dropped file of observation statistics from a checkpoint, by what it holds.
const MOST_BYTES = 2 ** 20;

export async function isNormaliser(file) {
  const start = await file.slice(0, MOST_BYTES).arrayBuffer();
  const text = new TextDecoder("latin1").decode(start);
  if (/^(\xef\xbb\xbf)?\s*\{\s*"/.test(text)) return true; // no checkpoint is JSON
  const isPickle = new Uint8Array(start)[0] === 0x80;
  if (isPickle && text.slice(0, 200).includes("VecNormalize")) return true;
  // A pickle, an .npz and a torch file all have the names of their arrays as plain text.
  const namesItsArrays = (isPickle || text.startsWith("PK")) && file.size <= MOST_BYTES;
  return namesItsArrays && /mean/.test(text) && /var|std/.test(text) && !/weight|bias/.test(text);
}
