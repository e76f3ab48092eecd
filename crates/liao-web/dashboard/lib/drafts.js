// What has been typed and not saved. It outlasts a change of page, a login and the browser; a secret only the first two.

/** @import { Values } from "../types" */

const PREFIX = "draft:";

/** @type {Map<string, Values>} */
const inMemory = new Map();

/** @type {(key: string) => {page?: string, values?: Values}} */
const stored = (key) => JSON.parse(localStorage.getItem(key) ?? "{}");
const storedKeys = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));

/**
 * The draft of one form on the page that is open.
 * @param {string} id
 */
export function draft(id) {
  const key = PREFIX + id;
  const page = location.hash;
  const initial = { ...(inMemory.get(key) ?? stored(key).values) };
  let kept = localStorage.getItem(key) ? "?" : JSON.stringify(initial);

  /**
   * @param {Values} values
   * @param {string[]} [secrets] The names of those that must not be stored.
   */
  function keep(values, secrets = []) {
    // A form that nobody has touched leaves alone the draft of another tab.
    if (kept === JSON.stringify(values)) return;
    kept = JSON.stringify(values);
    if (!Object.keys(values).length) return forget(key);
    inMemory.set(key, values);
    const open = Object.entries(values).filter(([name]) => !secrets.includes(name));
    localStorage.setItem(key, JSON.stringify({ page, values: Object.fromEntries(open) }));
  }
  return { initial, keep };
}

/** @param {string} key */
function forget(key) {
  inMemory.delete(key);
  localStorage.removeItem(key);
}

/** The addresses of the pages that have a draft. */
export const pagesWithDrafts = () => [...new Set(storedKeys().map((key) => stored(key).page ?? ""))];

/** @param {string} [page] Only this page's. */
export function discardDrafts(page) {
  storedKeys().filter((key) => page === undefined || stored(key).page === page).forEach(forget);
}
