// Friend requests, invitations and requests to join that wait for a decision.

/** @import { WaitingRequest } from "../types" */
import { find, send } from "../lib/api.js";
import { avatar, button, card, h, toast, update } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { t } from "../lib/language.js";

const WAITING = "/plugins/requests/waiting";

/** @param {WaitingRequest} request */
function wish({ asks, chat, chat_title }) {
  const id = chat.key.replace(/^group-/, "");
  const group = chat_title ? `${chat_title} (${id})` : id;
  if (asks === "friend") return t("想加为好友", "wants to be a friend");
  return asks === "join" ? t(`申请加入 ${group}`, `asks to join ${group}`) : t(`邀请加入 ${group}`, `invites the bot to ${group}`);
}

/**
 * @param {WaitingRequest} request
 * @param {() => Promise<void>} refresh
 */
function requestRow(request, refresh) {
  const { id, name, person, comment, at } = request;
  const decide = async (/** @type {boolean} */ accept) => {
    await send("POST", `${WAITING}/${id}`, { accept });
    toast(accept ? t("已同意", "Accepted") : t("已拒绝", "Rejected"));
    await refresh();
  };
  return h(
    "div",
    // The title also keeps a refresh from taking the row for that of another request.
    { className: "row request", title: id },
    avatar(name ?? "", person),
    h(
      "div",
      "grow wrap",
      h("b", {}, name && h("bdi", {}, name), name ? ` (${person})` : String(person)),
      h("small", {}, `${wish(request)} · ${moment(at)}`),
      comment && h("small", {}, comment),
    ),
    button(t("拒绝", "Reject"), () => decide(false), { className: "quiet" }),
    button(t("同意", "Accept"), () => decide(true), { className: "primary" }),
  );
}

/** A card that shows only while a request waits. New ones join at its end, so that no button moves under the pointer. */
export function requestsCard() {
  const body = h("div", "rows");
  const element = card(t("待处理的申请", "Waiting requests"), body);
  async function refresh() {
    /** @type {WaitingRequest[]} */
    const waiting = (await find(WAITING)) ?? [];
    element.hidden = !waiting.length;
    update(body, waiting.map((request) => requestRow(request, refresh)));
  }
  return { element, refresh };
}
