// The dashboard is a client of /api/v1 like any other. Its cookie stands for the token.

/** @import { ChatId } from "../types" */
import { language, t } from "./language.js";

export class ApiError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} method
 * @param {string} url
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function request(method, url, body) {
  const headers = { "accept-language": language, "content-type": "application/json" };
  const response = await fetch(url, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new ApiError(0, t("连不上 liao，它还在运行吗？", "Cannot reach liao. Is it running?"));
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  const { error } = await response.json().catch(() => ({ error: `HTTP ${response.status}` }));
  throw new ApiError(response.status, error);
}

/**
 * @param {string} path
 * @param {Record<string, string | number | boolean | undefined>} [query]
 */
export function url(path, query = {}) {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return `api/v1${path}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

/** @type {(...target: Parameters<typeof url>) => Promise<any>} */
export const get = (path, query) => request("GET", url(path, query));

/**
 * Null where there is no such thing, or its plugin is off.
 * @param {string} path
 */
export const find = (path) => get(path).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

/** @type {(method: string, path: string, body?: unknown) => Promise<any>} */
export const send = (method, path, body) => request(method, url(path), body);

/** @param {ChatId} chat */
export const chatId = (chat) => `${chat.account}/${chat.key}`;

/**
 * The opposite of `chatId`.
 * @param {string} written
 * @returns {ChatId}
 */
export function parseChatId(written) {
  const [account, key] = written.split("/");
  return { account, key };
}

/** @param {ChatId} chat */
export const chatPath = (chat) => `/chats/${encodeURIComponent(chat.account)}/${encodeURIComponent(chat.key)}`;

/** Events tell only of this node, so pages also look by themselves this often. */
const POLL_MS = 15_000;

/**
 * Makes a function that asks for `refresh`. Calls run one at a time with a pause in between, and the window hears how
 * each went.
 * @param {AbortSignal} signal
 * @param {() => Promise<unknown>} refresh
 * @param {number} pauseMs
 */
function paced(signal, refresh, pauseMs) {
  let due = false;
  let running = false;
  return async () => {
    due = true;
    if (running) return;
    running = true;
    while (due && !signal.aborted && !document.hidden) {
      due = false;
      const problem = await refresh().then(() => null, (error) => error);
      if (!signal.aborted) dispatchEvent(new CustomEvent("refreshed", { detail: problem }));
      await new Promise((resolve) => setTimeout(resolve, pauseMs));
    }
    running = false;
  };
}

/**
 * Calls `refresh` every few seconds while things happen, and `quick` almost at once, until `signal` aborts. A hidden
 * tab lets go of its stream, since a browser has only six connections to a host.
 * @param {AbortSignal} signal
 * @param {() => Promise<unknown>} refresh
 * @param {{chat?: string, quick?: () => Promise<unknown>}} [options]
 */
export function follow(signal, refresh, { chat, quick } = {}) {
  const askers = [paced(signal, refresh, 3000), quick && paced(signal, quick, 200)];
  const nudge = () => askers.forEach((ask) => ask?.());
  /** @type {EventSource | undefined} */
  let stream;
  const connect = () => {
    stream?.close();
    if (signal.aborted || document.hidden) return;
    stream = new EventSource(url("/events", { chat }));
    stream.onmessage = stream.onerror = nudge;
  };
  const timer = setInterval(() => (signal.aborted ? clearInterval(timer) : nudge()), POLL_MS);
  document.addEventListener("visibilitychange", connect, { signal });
  signal.addEventListener("abort", connect);
  connect();
}
