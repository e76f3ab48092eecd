// The list of chats, and the page of one.

/** @import { ChatId, ChatSummary, Explained, Page } from "../types" */
import { chatId, chatPath, find, follow, get, send } from "../lib/api.js";
import { button, h, heading, rows, toast, update } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { t } from "../lib/language.js";
import { chatAvatar, chatName, chatRow } from "../parts/chat.js";
import { composer } from "../parts/composer.js";
import { room } from "../parts/room.js";

const PAGE = 200;

/** @param {AbortSignal} signal */
async function list(signal) {
  /** @type {ChatSummary[][]} */
  let pages = [[]];
  const body = h("section", "card");
  const filter = h("input", { type: "search", placeholder: t("名字或 ID", "Name or id"), oninput: draw });
  const more = button(t("更多", "More"), () => load(pages.length + 1));
  function draw() {
    const wanted = filter.value.trim().toLowerCase();
    const chats = pages.flat().filter((chat) => `${chatName(chat)} ${chatId(chat)}`.toLowerCase().includes(wanted));
    update(body, [rows(chats.map(chatRow), t("没有会话", "No chats"))]);
    more.hidden = pages.at(-1)?.length !== PAGE;
  }
  async function load(length = pages.length) {
    pages = await Promise.all(Array.from({ length }, (_, page) => get("/chats", { offset: page * PAGE, limit: PAGE })));
    draw();
  }
  await load();
  follow(signal, load);
  return h("div", "page slim", heading(t("会话", "Chats"), filter), body, more);
}

/**
 * @param {ChatId} id
 * @param {AbortSignal} signal
 */
async function one(id, signal) {
  /** @type {ChatId} */
  const chat = (await find(chatPath(id))) ?? id;
  const title = [
    h("a", { href: "#/chats", className: "back", ariaLabel: t("全部会话", "All chats") }, icon("back")),
    chatAvatar(chat),
    h("div", "grow", h("h1", {}, chatName(chat)), h("small", {}, chatId(chat))),
  ];
  const footer = (/** @type {() => Promise<void>} */ catchUp) =>
    composer(t("以机器人的身份发言", "Say something as the bot"), async (text) => {
      /** @type {Explained} */
      const { outcome, why } = await send("POST", `${chatPath(chat)}/messages`, { text });
      if (outcome.kind !== "sent") toast([why.summary, why.detail].filter(Boolean).join(": "), "bad");
      await catchUp();
    });
  return room(chat, signal, { title, footer, none: t("还没有消息", "No messages yet") });
}

/** @type {Page} */
export default ({ params: [account, key], signal }) =>
  key ? one({ account: decodeURIComponent(account), key: decodeURIComponent(key) }, signal) : list(signal);
