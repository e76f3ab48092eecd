// A conversation with its sidebar, as a chat's page and the playground show it.

/** @import { ChatId } from "../types" */
/** @import { Child } from "../lib/dom.js" */
import { chatId, chatPath, follow, send } from "../lib/api.js";
import { button, h, messageOf, toast } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { conversation } from "./conversation.js";
import { sidebar } from "./sidebar.js";

/**
 * @param {ChatId} chat
 * @param {AbortSignal} signal
 * @param {{title: Child[], none: string, footer: (catchUp: () => Promise<void>) => Node}} options
 */
export async function room(chat, signal, { title, none, footer }) {
  const log = conversation(chat, none);
  const [side] = await Promise.all([sidebar(chat), log.refresh()]);
  follow(signal, side.refresh, { chat: chatId(chat), quick: log.refresh });

  const search = h("input", { type: "search", maxLength: 200, placeholder: t("搜索", "Search") });
  search.ariaLabel = search.placeholder;
  const find = () => log.search(search.value).catch((error) => toast(messageOf(error), "bad"));
  search.onchange = find;
  search.oninput = () => search.value || find();

  const reset = async () => {
    if (!confirm(t("让它忘掉当前话题，重新开始？聊天记录会保留。", "Start the conversation afresh? The log stays."))) return;
    await send("POST", `${chatPath(chat)}/orders`, { order: "reset" });
    toast(t("已重新开始", "Started afresh"));
  };
  const flip = button(t("详情", "Details"), () => (flip.ariaPressed = String(element.classList.toggle("flipped"))));
  Object.assign(flip, { className: "narrow-only", ariaPressed: "false" });
  const element = h(
    "div",
    "room",
    h("header", {}, title, h("div", "tools", search, button(t("重置", "Reset"), reset), flip)),
    h("section", "talk", log.element, footer(log.catchUp)),
    side.element,
  );
  return element;
}
