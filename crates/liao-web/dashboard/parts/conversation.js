// A chat's log: live at the bottom, paged at the top, searchable.

/** @import { ChatId, Message, Segment } from "../types" */
import { chatPath, get } from "../lib/api.js";
import { avatar, button, fill, h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { t } from "../lib/language.js";
import { content, happening } from "./message.js";
import { explanation, isShadow, toneOf, verdict } from "./outcome.js";

const PAGE = 50;
/** How many messages stay on a page that follows a busy chat. */
const KEPT = 300;

const ORIGINS = { note: t("给模型的备注", "Note for the model"), summary: t("摘要", "Summary") };
const ROLES = { member: "", admin: t("管理员", "admin"), owner: t("群主", "owner") };

/** @param {Segment} segment */
const isOwn = (segment) => segment.type !== "quote";

/**
 * @param {Message} message
 * @param {Set<number>} opened The messages whose explanation is open.
 */
function messageRow(message, opened) {
  const { sender, origin, seq } = message;
  const panel = h("div", { className: "why", hidden: true });
  const explain = async (/** @type {boolean} */ open) => {
    opened[open ? "add" : "delete"](seq);
    if (open) fill(panel, await explanation(message));
    panel.hidden = !open;
    chip.ariaExpanded = String(open);
  };
  const toggle = async () => {
    await explain(!opened.has(seq));
    // As much of the explanation as fits, with its beginning in view.
    for (const part of [panel, chip]) part.scrollIntoView({ block: "nearest" });
  };
  const chip = button(verdict(message), toggle, { className: `chip ${toneOf(message)}`, ariaExpanded: "false" });
  if (opened.has(seq)) explain(true).catch(() => opened.delete(seq));
  const name = origin.kind === "note" || origin.kind === "summary" ? ORIGINS[origin.kind] : sender.name || String(sender.id);
  const role = ROLES[sender.role] && h("span", "tag", ROLES[sender.role]);
  const shadow = isShadow(message) && h("span", "tag", t("影子", "shadow"));
  return h(
    "article",
    `message ${origin.kind}${shadow ? " shadow" : ""}`,
    origin.kind === "bot" ? h("img", { className: "avatar", src: "icon.svg", alt: "" }) : avatar(name, sender.id),
    h(
      "div",
      {},
      h("header", {}, h("bdi", { title: String(sender.id) }, name), role, shadow, h("time", {}, moment(message.at))),
      h("div", "said", h("div", "bubble", origin.event ? happening(origin.event) : content(message.segments)), !origin.event && chip),
      panel,
    ),
  );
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
  let words = "";
  const list = h("div", "messages");
  const empty = h("p", { className: "empty", hidden: true });
  const earlier = button(t("更早的消息", "Earlier messages"), () => load(Math.min(...shown.keys())), { hidden: true });
  // The column is reversed in CSS, which keeps it at its end while messages come and pictures load.
  const element = h("div", "log", h("div", {}, earlier, empty, list));

  /** @param {(seq: number) => boolean} unwanted */
  const drop = (unwanted) => {
    for (const [seq, { row }] of shown) {
      if (unwanted(seq) && shown.delete(seq)) row.remove();
    }
  };

  /** @param {Message} message */
  const place = (message) => {
    const json = JSON.stringify(message);
    const old = shown.get(message.seq);
    if (old?.json === json) return;
    const row = messageRow(message, opened);
    const next = Math.min(...[...shown.keys()].filter((seq) => seq > message.seq));
    old?.row.remove();
    list.insertBefore(row, shown.get(next)?.row ?? null);
    shown.set(message.seq, { json, row });
  };

  /** @param {number} [before] */
  async function load(before) {
    const asked = words;
    /** @type {Message[]} */
    const page = await get(`${chatPath(chat)}/messages`, { before, q: asked, limit: PAGE });
    if (asked !== words) return;
    const positions = page.map((message) => message.seq);
    const oldest = page.length === PAGE ? Math.min(...positions) : 0;
    if (!before) {
      // Older rows stay only if no gap lies between them and this page.
      const joined = positions.some((seq) => shown.has(seq));
      const crowded = shown.size > KEPT && element.scrollTop === 0;
      drop((seq) => !positions.includes(seq) && (seq > oldest || !joined || crowded || Boolean(words)));
    }
    // The log holds only the id of what the bot quotes.
    for (const quote of page.flatMap((message) => message.segments).filter((segment) => segment.type === "quote")) {
      const original = page.find((message) => message.id === quote.id);
      quote.original ??= original ? { sender: original.sender, segments: original.segments.filter(isOwn) } : null;
    }
    page.forEach(place);
    if (before || shown.size <= PAGE) earlier.hidden = Boolean(words) || page.length < PAGE;
    empty.hidden = shown.size > 0;
    empty.textContent = words ? t("没有找到", "Nothing found") : none;
  }

  /** @param {string} text */
  function search(text) {
    words = text.trim();
    drop(() => true);
    return load();
  }

  /** Shows the end of the log. */
  async function catchUp() {
    await load();
    element.scrollTop = 0;
  }

  return { element, refresh: () => load(), search, catchUp };
}
