// Searches a chat's log by words, person and date.

/** @import { ChatId, Message } from "../types" */
import { chatPath, get } from "../lib/api.js";
import { button, fill, h, labelled, report } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { messageRow } from "./line.js";

const PAGE = 50;
/** The people who are suggested are those of this many of the latest messages. */
const SPEAKERS_FROM = 500;

/**
 * What to highlight: each word, and of a Chinese one also each pair of characters, by which partial hits are found.
 * @param {string} query
 */
function marking(query) {
  const words = query.split(/\s+/).filter(Boolean);
  const pairs = [...query.matchAll(/(?=(\p{Script=Han}{2}))/gu)].map((match) => match[1]);
  const escaped = [...words, ...pairs].map((word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
  return words.length ? new RegExp(`(${escaped.join("|")})`, "i") : undefined;
}

/**
 * The start of a day in the browser's zone.
 * @param {string} date
 * @param {number} daysLater
 */
function midnight(date, daysLater) {
  if (!date) return undefined;
  const moment = new Date(`${date}T00:00`);
  moment.setDate(moment.getDate() + daysLater);
  return moment.toISOString();
}

/**
 * Its results lie over the log, which keeps its place under them.
 * @param {ChatId} chat
 * @param {(seq: number) => Promise<void>} open Shows a hit in the log.
 */
export function search(chat, open) {
  const path = `${chatPath(chat)}/messages`;
  let latest = 0;
  /** @type {Map<string, string>} Ids by name. */
  const people = new Map();
  const words = h("input", { type: "search", maxLength: 200, placeholder: t("搜索", "Search"), ariaLabel: t("搜索", "Search") });
  const person = h("input", { type: "search", placeholder: t("名字或 ID", "Name or id") });
  const suggestions = h("datalist", { id: "speakers" });
  person.setAttribute("list", suggestions.id);
  const [from, to] = [h("input", { type: "date" }), h("input", { type: "date" })];
  const fields = [words, person, from, to];
  const filters = h("div", { className: "filters", hidden: true }, labelled(t("谁说的", "Said by"), person), labelled(t("从", "From"), from), labelled(t("到", "To"), to), suggestions);
  const hits = h("div", "messages");
  const empty = h("p", "empty", t("没有找到", "Nothing found"));
  const more = button(t("更多结果", "More hits"), () => load(hits.childElementCount));
  const close = button(t("回到聊天", "Back to the chat"), clear);
  const results = h("div", { className: "hits", hidden: true }, hits, empty, h("div", "actions", more, close));
  const back = button(t("回到结果", "Back to the hits"), () => reveal(true), { hidden: true });

  /** @param {boolean} isShown */
  function reveal(isShown) {
    results.classList.toggle("behind", !isShown);
    back.hidden = isShown;
  }

  function clear() {
    latest += 1;
    for (const field of fields) field.value = "";
    results.hidden = back.hidden = true;
  }

  /** @param {number} offset */
  async function load(offset) {
    if (!fields.some((field) => field.value.trim())) return clear();
    const turn = ++latest;
    const q = words.value.trim();
    const speaker = people.get(person.value.trim()) ?? person.value.trim();
    /** @type {Message[]} */
    const page = await get(path, { q, speaker, since: midnight(from.value, 0), until: midnight(to.value, 1), offset, limit: PAGE });
    if (turn !== latest) return;
    const row = (/** @type {Message} */ hit) => {
      const action = button(t("查看上下文", "Show in context"), () => open(hit.seq).then(() => reveal(false)), { className: "quiet" });
      return messageRow(hit, new Set(), { marked: marking(q), action });
    };
    if (!offset) fill(hits);
    hits.append(...page.map(row));
    more.hidden = page.length < PAGE;
    empty.hidden = hits.childElementCount > 0;
    results.hidden = false;
    if (!offset) results.scrollTop = 0;
    reveal(true);
  }

  async function unfold() {
    filters.hidden = !filters.hidden;
    unfolder.ariaPressed = String(!filters.hidden);
    if (filters.hidden) return;
    /** @type {Message[]} */
    const recent = await get(path, { limit: SPEAKERS_FROM });
    for (const { sender, origin } of recent) if (sender.name && origin.kind !== "note") people.set(sender.name, String(sender.id));
    fill(suggestions, [...people].map(([value, id]) => h("option", { value }, id)));
  }

  const unfolder = button(t("筛选", "Filter"), unfold, { ariaPressed: "false" });
  for (const field of fields) {
    field.onchange = () => load(0).catch(report);
    field.oninput = () => field.value || load(0).catch(report);
  }
  return { tools: [words, unfolder, back], filters, results, clear };
}
