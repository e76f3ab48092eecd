// One sticker of the collection: its picture, its words to edit, and the messages that it came from.

/** @import { Sticker } from "../types" */
import { chatName } from "./chat.js";
import { saved } from "./form.js";
import { chatId, chatPath, send, url } from "../lib/api.js";
import { button, form, h, labelled, toast, update } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { t } from "../lib/language.js";

export const STICKERS = "/plugins/memes/stickers";
const MOST_TAGS = 5;
const TAG_LENGTH = 32;

/** @typedef {{description: string, tags: string, shared: boolean}} Values */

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
 * `show` tells the tile what is in force, and leaves what has been typed.
 * @param {Sticker} sticker
 * @param {() => Promise<void>} refresh
 */
export function stickerTile(sticker, refresh) {
  const draftKey = `draft:sticker:${identity(sticker)}`;
  const description = h("textarea", { rows: 2, maxLength: 60, className: "bare", ariaLabel: t("描述", "Description") });
  const tags = h("input", { ariaLabel: t("标签", "Tags"), placeholder: t("#标签", "#tags") });
  const shared = h("input", { type: "checkbox", role: "switch" });
  const origin = h("summary");
  const sources = h("div", "stack");
  const path = () => `${STICKERS}/${encodeURIComponent(sticker.id)}`;

  /** @returns {Partial<Values>} */
  function changes() {
    const inForce = new Map(Object.entries(valuesOf(sticker)));
    const typed = { description: description.value, tags: tags.value, shared: shared.checked };
    return Object.fromEntries(Object.entries(typed).filter(([key, value]) => value !== inForce.get(key)));
  }

  function keepDraft() {
    const isChanged = Object.keys(changes()).length > 0;
    editor.classList.toggle("unsaved", isChanged);
    if (isChanged) sessionStorage.setItem(draftKey, JSON.stringify(changes()));
    else sessionStorage.removeItem(draftKey);
  }

  /** @param {Partial<Values>} draft */
  function fillIn(draft) {
    const values = { ...valuesOf(sticker), ...draft };
    // Setting a value, even the same, would end the word that an input method is composing.
    if (description.value !== values.description) description.value = values.description;
    if (tags.value !== values.tags) tags.value = values.tags;
    shared.checked = values.shared;
    keepDraft();
  }

  /** @param {Sticker} inForce */
  function show(inForce, draft = changes()) {
    sticker = inForce;
    origin.textContent = sticker.collected ? t("自动收集", "Collected") : t("聊天中收藏", "Archived");
    update(sources, sourceLines(sticker));
    fillIn(draft);
  }

  async function submit() {
    const sent = changes();
    if (!Object.keys(sent).length) return toast(t("没有改动", "Nothing has changed"));
    if (!/[^\s[\]|<>［］｜]/.test(description.value)) throw new Error(t("描述不能为空", "The description cannot be empty"));
    const body = { ...sent, tags: sent.tags === undefined ? undefined : parseTags(sent.tags) };
    const twin = t("这张图已经有一份在那里了", "Another sticker of this picture is there already");
    const stored = await send("PATCH", path(), body).catch((error) => Promise.reject(error.status === 409 ? new Error(twin) : error));
    const wasSent = new Map(Object.entries(sent));
    show(stored, Object.fromEntries(Object.entries(changes()).filter(([key, value]) => value !== wasSent.get(key))));
    saved();
    await refresh();
  }

  async function remove() {
    const sure = t("从所有会话删除这个表情？以后不会再收藏它。", "Delete this sticker from every chat? It will never be kept again.");
    if (!confirm(sure)) return;
    await send("DELETE", path());
    sessionStorage.removeItem(draftKey);
    await refresh();
  }

  const editor = form(
    { submit, others: [h("span", "tag", t("未保存", "Not saved"))], className: "fields inline" },
    description,
    tags,
    labelled(t("所有会话可用", "For every chat"), shared),
  );
  editor.oninput = keepDraft;
  editor.onkeydown = (event) => {
    if (event.isComposing || event.target instanceof HTMLButtonElement) return;
    if (event.key === "Escape") fillIn({});
    if (event.key !== "Enter") return;
    event.preventDefault();
    editor.requestSubmit();
  };
  const element = h(
    "figure",
    "card",
    h("img", { src: url(`/media/${sticker.hash}`), alt: "", loading: "lazy" }),
    editor,
    h("footer", {}, h("details", {}, origin, sources), button(t("删除", "Delete"), remove, { className: "quiet" })),
  );
  show(sticker, JSON.parse(sessionStorage.getItem(draftKey) ?? "{}"));
  return { element, show };
}
