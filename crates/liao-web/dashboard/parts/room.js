// A conversation with its sidebar, as a chat's page and the playground show it.

/** @import { ChatId } from "../types" */
/** @import { Child } from "../lib/dom.js" */
import { chatId, chatPath, follow, send } from "../lib/api.js";
import { button, h, report, toast } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { conversation } from "./conversation.js";
import { search } from "./search.js";
import { sidebar } from "./sidebar.js";

/**
 * @param {ChatId} chat
 * @param {AbortSignal} signal
 * @param {{title: Child[], none: string, at?: number, footer: (catchUp: () => void) => Node}} options
 */
export async function room(chat, signal, { title, none, at, footer }) {
  const log = conversation(chat, none);
  const [side] = await Promise.all([sidebar(chat), at ? log.open(at, true) : log.refresh()]);
  follow(signal, side.refresh, { chat: chatId(chat), quick: log.refresh });

  const finder = search(chat, (seq) => log.open(seq, false));
  const catchUp = () => {
    finder.clear();
    log.catchUp().catch(report);
  };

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
    h("header", {}, title, h("div", "tools", finder.tools, button(t("重置", "Reset"), reset), flip), finder.filters),
    h("section", "talk", log.element, finder.results, footer(catchUp)),
    side.element,
  );
  return element;
}
