// Shots on the phone, in IndexedDB, so that they outlast the page.

/**
 * @typedef {{name: string, taken: number, waiting: {name: string, content: Blob}[], preview?: Blob,
 *   hasMemo?: boolean, tags?: string[], unwritten?: string[], error?: string, refusal?: string}} Shot
 */

const FORMAT_VERSION = 1;

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
function result(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

const opening = indexedDB.open("saytag", FORMAT_VERSION);
opening.onupgradeneeded = () => opening.result.createObjectStore("shots", { keyPath: "name" });
const database = result(opening);

/** The oldest first. @returns {Promise<Shot[]>} */
export async function shots() {
  /** @type {Shot[]} */
  const all = await result((await database).transaction("shots").objectStore("shots").getAll());
  return all.sort((a, b) => a.taken - b.taken);
}

/**
 * Reads and writes in one step, since a memo may be added while its photo is being sent.
 * @param {string} name
 * @param {(shot: Shot) => Shot | undefined} revise returns nothing to delete it
 */
export async function change(name, revise) {
  const transaction = (await database).transaction("shots", "readwrite", { durability: "strict" });
  const store = transaction.objectStore("shots");
  const shot = revise((await result(store.get(name))) ?? { name, taken: Date.now(), waiting: [] });
  if (shot) store.put(shot);
  else store.delete(name);
  await new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(new Error(`The phone could not keep it (${transaction.error?.name}).`));
  });
}
