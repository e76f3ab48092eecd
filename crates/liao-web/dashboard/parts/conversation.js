// A chat's log: live at its end, and paged both ways from anywhere else.

/** @import { ChatId, Message, Queued, Segment } from "../types" */
import { chatPath, get } from "../lib/api.js";
import { button, h, update } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { botAvatar, messageRow } from "./line.js";
import { content } from "./message.js";

const PAGE = 50;
/** How many messages stay on a page that follows a busy chat. */
const KEPT = 300;

/** @param {Segment} segment */
const isOwn = (segment) => segment.type !== "quote";

/** @param {Queued} item */
function queuedRow({ segments }) {
  const waiting = h("span", "chip busy", t("等待发送，不用重发", "Waits to be sent; no need to repeat it"));
  return h("article", "message queued", botAvatar(), h("div", {}, h("div", "said", h("div", "bubble", content(segments)), waiting)));
}

/**
 * @param {ChatId} chat
 * @param {string} none What to say while the log is empty.
 */
export function conversation(chat, none) {
  /** @type {Map<number, {json: string, row: HTMLElement}>} */
  const shown = new Map();
  /** @type {Set<number>} */
  const opened = new Set();
  let target = 0;
  const list = h("div", "messages");
  const waiting = h("div", { className: "messages", hidden: true });
  const empty = h("p", { className: "empty", hidden: true }, none);
  const earlier = button(t("更早的消息", "Earlier messages"), () => extend(earlier, { before: Math.min(...shown.keys()) }), { hidden: true });
  const later = button(t("之后的消息", "Later messages"), () => extend(later, { after: Math.max(...shown.keys()) }));
  const onwards = h("div", { className: "actions", hidden: true }, later, button(t("回到最新", "To the latest"), catchUp));
  // The column is reversed in CSS, which keeps it at its end while messages come and pictures load.
  const element = h("div", "log", h("div", {}, earlier, empty, list, onwards, waiting));
  const isFollowing = () => onwards.hidden && element.scrollTop > -2;

  /** @type {(query: {before?: number, after?: number}) => Promise<Message[]>} */
  async function read(query) {
    /** @type {Message[]} */
    const page = await get(`${chatPath(chat)}/messages`, { ...query, limit: PAGE });
    // The log holds only the id of what the bot quotes.
    for (const quote of page.flatMap((message) => message.segments).filter((segment) => segment.type === "quote")) {
      const original = page.find((message) => message.id === quote.id);
      quote.original ??= original ? { sender: original.sender, segments: original.segments.filter(isOwn) } : null;
    }
    return page;
  }

  /** @param {(seq: number) => boolean} unwanted */
  function drop(unwanted) {
    for (const [seq, { row }] of shown) {
      if (unwanted(seq) && shown.delete(seq)) row.remove();
    }
  }

  /** @param {Message} message */
  function place(message) {
    const json = JSON.stringify(message);
    const old = shown.get(message.seq);
    if (old?.json === json) return;
    const row = messageRow(message, opened);
    row.classList.toggle("target", message.seq === target);
    const next = Math.min(...[...shown.keys()].filter((seq) => seq > message.seq));
    old?.row.remove();
    list.insertBefore(row, shown.get(next)?.row ?? null);
    shown.set(message.seq, { json, row });
  }

  /**
   * Changes the rows, and leaves the one that is being read where it is.
   * @param {() => void} change
   */
  function steadily(change) {
    const topOf = (/** @type {number} */ seq) => shown.get(seq)?.row.getBoundingClientRect().top ?? NaN;
    const reading = Math.min(...[...shown.keys()].filter((seq) => topOf(seq) >= element.getBoundingClientRect().top));
    const before = topOf(reading);
    change();
    element.scrollTop += topOf(reading) - before || 0;
  }

  /** @type {(control: HTMLElement, query: {before?: number, after?: number}) => Promise<void>} */
  async function extend(control, query) {
    const page = await read(query);
    steadily(() => {
      page.forEach(place);
      (control === later ? onwards : earlier).hidden = page.length < PAGE;
    });
  }

  /** @param {Message[]} page The end of the log. */
  function showEnd(page) {
    const positions = page.map((message) => message.seq);
    const oldest = page.length === PAGE ? Math.min(...positions) : 0;
    // Older rows stay only if no gap lies between them and this page.
    const startsAnew = !positions.some((seq) => shown.has(seq)) || (shown.size > KEPT && isFollowing());
    drop((seq) => !positions.includes(seq) && (seq > oldest || startsAnew));
    page.forEach(place);
    if (startsAnew) earlier.hidden = page.length < PAGE;
    onwards.hidden = true;
    empty.hidden = shown.size > 0;
  }

  async function refresh() {
    // In this order, a message that goes out meanwhile is in at least one of the two.
    /** @type {Queued[]} */
    const queued = await get(`${chatPath(chat)}/outbox`);
    const page = await read({});
    const change = () => {
      const hasGap = page.length === PAGE && !page.some((message) => shown.has(message.seq));
      if (hasGap && !isFollowing()) onwards.hidden = false;
      else showEnd(page);
      update(waiting, queued.map(queuedRow));
      waiting.hidden = !queued.length || !onwards.hidden;
    };
    if (isFollowing()) change();
    else steadily(change);
  }

  /** Shows the end of the log. */
  async function catchUp() {
    onwards.hidden = true;
    element.scrollTop = 0;
    await refresh();
  }

  /**
   * Shows a message among its neighbours.
   * @param {number} seq The message's position, or that of the run that dealt with it.
   * @param {boolean} explained
   */
  async function open(seq, explained) {
    const [before, after] = await Promise.all([read({ before: seq + 1 }), read({ after: seq })]);
    const cause = before.find((message) => message.seq === seq || (message.run === seq && message.outcome.kind !== "merged"));
    target = (cause ?? before[0] ?? after[0])?.seq ?? 0;
    if (explained) opened.add(target);
    drop(() => true);
    [...before, ...after].forEach(place);
    earlier.hidden = before.length < PAGE;
    onwards.hidden = after.length < PAGE;
    shown.get(target)?.row.scrollIntoView({ block: "center" });
  }

  return { element, refresh, open, catchUp };
}
