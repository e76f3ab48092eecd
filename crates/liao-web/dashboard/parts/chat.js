// How a chat is named and listed.

/** @import { ChatId, ChatSummary, Failure } from "../types" */
import { chatPath } from "../lib/api.js";
import { avatar, h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { t } from "../lib/language.js";
import { oneLine } from "./message.js";
import { isShadow } from "./outcome.js";

/** The accounts of the playground and sessions, and of `liao chat`. */
const LOCAL_ACCOUNTS = ["0", "1"];

/** @param {ChatId} chat */
export const isLocal = (chat) => LOCAL_ACCOUNTS.includes(String(chat.account));

/** @param {ChatId & {title?: string | null}} chat */
export function chatName({ key, title }) {
  const [, kind, id, thread] = /^(\w+)-([^~]*)~?(.*)$/.exec(key) ?? [];
  const name = title || `${kind === "group" ? t("群", "Group") : t("私聊", "Private")} ${id}`;
  // A thread goes by its group's title, so only its id tells it from the group.
  return thread ? `${name} › ${t("话题", "thread")} ${thread}` : name;
}

/** @param {ChatId & {title?: string | null}} chat */
export const chatAvatar = (chat) => avatar(chatName(chat), chat.key);

/** @param {ChatSummary} chat */
export function chatRow(chat) {
  const local = isLocal(chat) && h("span", "tag", t("本地", "local"));
  const unsent = chat.last && isShadow(chat.last) && t("［影子］", "[shadow] ");
  return h(
    "a",
    { className: "row", href: `#${chatPath(chat)}` },
    chatAvatar(chat),
    h("div", "grow", h("b", {}, chatName(chat), local), h("small", {}, unsent, chat.last && oneLine(chat.last))),
    h("time", {}, chat.last && moment(chat.last.at)),
  );
}

/**
 * A row that opens the message that it is about.
 * @param {Failure} failure
 * @param {string} name Its chat's.
 */
export function failureRow({ chat, seq, at, why }, name) {
  const cause = why.detail ?? why.setting;
  return h(
    "a",
    { className: "row", href: `#${chatPath(chat)}/${seq}`, title: cause ?? "" },
    h("div", "grow", h("b", "failed", why.summary), h("small", "cause", name, cause && ` · ${cause}`)),
    h("time", {}, moment(at)),
  );
}
