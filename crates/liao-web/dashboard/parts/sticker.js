// One sticker of the collection: its picture, its words to edit, and the messages that it came from.

/** @import { Sticker, Values } from "../types" */
import { chatName } from "./chat.js";
import { chatId, chatPath, send, url } from "../lib/api.js";
import { button, h, labelled, update } from "../lib/dom.js";
import { editor } from "../lib/editor.js";
import { moment } from "../lib/format.js";
import { t } from "../lib/language.js";

export const STICKERS = "/plugins/memes/stickers";
const MOST_TAGS = 5;
const TAG_LENGTH = 32;

/**
 * A sticker's id changes when it is shared; this does not.
 * @param {Sticker} sticker
 */
export const identity = ({ chat, hash }) => `${chatId(chat)}/${hash}`;

/** @type {(sticker: Sticker) => Values} */
const valuesOf = ({ description, tags, shared }) => ({ description, tags: tags.map((tag) => `#${tag}`).join(" "), shared });

/**
 * A tag may hold spaces only where `#` or commas tell the tags apart.
 * @param {string} text
 */
function parseTags(text) {
  const marks = /[#＃,，、]/;
  const tags = text.split(marks.test(text) ? marks : /\s/).map((tag) => tag.trim()).filter(Boolean);
  if (tags.length <= MOST_TAGS && tags.every((tag) => [...tag].length <= TAG_LENGTH)) return tags;
  throw new Error(t(`最多 ${MOST_TAGS} 个标签，每个最多 ${TAG_LENGTH} 个字`, `At most ${MOST_TAGS} tags, of ${TAG_LENGTH} characters each`));
}

/**
 * @param {Sticker} sticker
 * @returns {Node[]}
 */
function sourceLines({ chat, sender, added, sources }) {
  const line = (/** @type {string} */ who, /** @type {string} */ at) => h("small", {}, `${who} · ${moment(at)}`);
  const lines = sources.map(({ name, sender, at }) => line(name ? `${name} (${sender})` : String(sender), at));
  const link = h("a", { href: `#${chatPath(chat)}` }, chatName(chat));
  return [h("small", {}, link), ...(lines.length ? lines : [line(String(sender), added)])];
}

/**
 * @param {Sticker} sticker
 * @param {() => Promise<void>} refresh
 */
export function stickerTile(sticker, refresh) {
  const origin = h("summary");
  const sources = h("div", "stack");
  const path = () => `${STICKERS}/${encodeURIComponent(sticker.id)}`;

  async function remove() {
    const sure = t("从所有会话删除这个表情？以后不会再收藏它。", "Delete this sticker from every chat? It will never be kept again.");
    if (!confirm(sure)) return;
    await send("DELETE", path());
    form.drop(Object.keys(form.values()));
    await refresh();
  }

  /** @param {Values} changes */
  const save = (changes) => send("PATCH", path(), { ...changes, tags: "tags" in changes ? parseTags(String(changes.tags)) : undefined });
  const form = editor(
    { id: `sticker:${identity(sticker)}`, refresh, save, className: "fields inline compact" },
    h("textarea", { name: "description", required: true, rows: 2, maxLength: 60, className: "bare", ariaLabel: t("描述", "Description") }),
    h("input", { name: "tags", ariaLabel: t("标签", "Tags"), placeholder: t("#标签", "#tags") }),
    labelled(t("所有会话可用", "For every chat"), h("input", { name: "shared", type: "checkbox", role: "switch" })),
  );

  /** @param {Sticker} now */
  function show(now) {
    sticker = now;
    origin.textContent = now.collected ? t("自动收集", "Collected") : t("聊天中收藏", "Archived");
    update(sources, sourceLines(now));
    form.show(valuesOf(now));
  }
  const element = h(
    "figure",
    "card",
    h("img", { src: url(`/media/${sticker.hash}`), alt: "", loading: "lazy" }),
    form.element,
    h("footer", {}, h("details", {}, origin, sources), button(t("删除", "Delete"), remove, { className: "quiet" })),
  );
  return { element, show };
}
