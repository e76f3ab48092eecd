// The list of chats, and the page of one.

/** @import { ChatId, ChatSummary, Explained, Page } from "../types" */
import { chatId, chatPath, find, follow, get, send } from "../lib/api.js";
import { button, h, heading, report, rows, update } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { t } from "../lib/language.js";
import { chatAvatar, chatName, chatRow } from "../parts/chat.js";
import { composer } from "../parts/composer.js";
import { room } from "../parts/room.js";

const PAGE = 100;

/** @param {AbortSignal} signal */
async function list(signal) {
  let length = 1;
  let latest = 0;
  const body = h("section", "card");
  const filter = h("input", { type: "search", maxLength: 200, placeholder: t("名字或 ID", "Name or id") });
  filter.ariaLabel = filter.placeholder;
  filter.oninput = () => ((length = 1), load().catch(report));
  const more = button(t("更多", "More"), () => ((length += 1), load()));
  async function load() {
    const turn = ++latest;
    const q = filter.value.trim();
    /** @type {ChatSummary[][]} */
    const pages = await Promise.all(Array.from({ length }, (_, page) => get("/chats", { q, offset: page * PAGE, limit: PAGE })));
    if (turn !== latest) return;
    update(body, [rows(pages.flat().map(chatRow), t("没有会话", "No chats"))]);
    more.hidden = pages.at(-1)?.length !== PAGE;
  }
  await load();
  follow(signal, load);
  return h("div", "page slim", heading(t("会话", "Chats"), filter), body, more);
}

/**
 * @param {ChatId} id
 * @param {AbortSignal} signal
 * @param {number} at The position in its log to open, or 0 for the end.
 */
async function one(id, signal, at) {
  /** @type {ChatId} */
  const chat = (await find(chatPath(id))) ?? id;
  const title = [
    h("a", { href: "#/chats", className: "back", ariaLabel: t("全部会话", "All chats") }, icon("back")),
    chatAvatar(chat),
    h("div", "grow", h("h1", {}, chatName(chat)), h("small", {}, chatId(chat))),
  ];
  const footer = (/** @type {() => void} */ catchUp) =>
    composer(t("以机器人的身份发言", "Say something as the bot"), (text) => async () => {
      /** @type {Explained} */
      const { outcome, why } = await send("POST", `${chatPath(chat)}/messages`, { text });
      catchUp();
      // Any other outcome leaves the line on the page: in the log, or waiting to be sent.
      if (outcome.kind === "muted") throw new Error(t("没有发出：", "Not sent: ") + why.summary);
    });
  return room(chat, signal, { title, footer, at, none: t("还没有消息", "No messages yet") });
}

/** @type {Page} */
export default ({ params: [account, key, at], signal }) =>
  key ? one({ account: decodeURIComponent(account), key: decodeURIComponent(key) }, signal, Number(at) || 0) : list(signal);
