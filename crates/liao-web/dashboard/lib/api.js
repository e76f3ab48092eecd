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

/** How many requests have changed something. */
let writes = 0;

/**
 * The window hears `loggedout` if the login has ended.
 * @param {string} method
 * @param {string} url
 * @param {unknown} [body]
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function request(method, url, body, signal) {
  const headers = { "accept-language": language, "content-type": "application/json" };
  const writesBefore = writes;
  const response = await fetch(url, { method, headers, body: JSON.stringify(body), signal }).catch(() => {
    throw new ApiError(0, signal?.aborted ? t("已取消", "Cancelled") : t("连不上 liao，它还在运行吗？", "Cannot reach liao. Is it running?"));
  });
  const answer = await response.json().catch(() => null);
  if (response.status === 401 && url !== "login") {
    dispatchEvent(new Event("loggedout"));
    throw new ApiError(401, t("请重新登录；没保存的内容还在。", "Log in again. What you typed is kept."));
  }
  if (!response.ok) throw new ApiError(response.status, answer?.error ?? `HTTP ${response.status}`);
  if (method !== "GET") writes += 1;
  // What was read while something was being saved may be from before that.
  return method === "GET" && writes !== writesBefore ? request(method, url) : answer;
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
 * @type {typeof get}
 */
export const find = (path, query) => get(path, query).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

/** @type {(method: string, path: string, body?: unknown, signal?: AbortSignal) => Promise<any>} */
export const send = (method, path, body, signal) => request(method, url(path), body, signal);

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
/** How often a page looks that waits for something of which no event tells. */
export const WATCH_MS = 3000;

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
 * @param {{chat?: string, quick?: () => Promise<unknown>, everyMs?: number}} [options]
 */
export function follow(signal, refresh, { chat, quick, everyMs = POLL_MS } = {}) {
  const askers = [paced(signal, refresh, 2000), quick && paced(signal, quick, 200)];
  const nudge = () => askers.forEach((ask) => ask?.());
  /** @type {EventSource | undefined} */
  let stream;
  const connect = () => {
    stream?.close();
    if (signal.aborted || document.hidden) return;
    stream = new EventSource(url("/events", { chat }));
    stream.onmessage = stream.onerror = nudge;
  };
  const timer = setInterval(() => (signal.aborted ? clearInterval(timer) : nudge()), everyMs);
  document.addEventListener("visibilitychange", connect, { signal });
  signal.addEventListener("abort", connect);
  connect();
}
