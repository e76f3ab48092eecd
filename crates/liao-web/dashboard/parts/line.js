// One message of a log, with its outcome.

/** @import { Message } from "../types" */
/** @import { Child } from "../lib/dom.js" */
import { avatar, button, fill, h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { t } from "../lib/language.js";
import { content, happening } from "./message.js";
import { explanation, isShadow, toneOf, verdict } from "./outcome.js";

const ORIGINS = { note: t("给模型的备注", "Note for the model"), summary: t("摘要", "Summary") };
const ROLES = { member: "", admin: t("管理员", "admin"), owner: t("群主", "owner") };

export const botAvatar = () => h("img", { className: "avatar", src: "icon.svg", alt: "" });

/**
 * @param {Message} message
 * @param {Set<number>} opened The messages whose explanation is open.
 * @param {{marked?: RegExp, action?: Child}} [asHit] The words to highlight, and what stands beside the outcome.
 */
export function messageRow(message, opened, { marked, action } = {}) {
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
    origin.kind === "bot" ? botAvatar() : avatar(name, sender.id),
    h(
      "div",
      {},
      h("header", {}, h("bdi", { title: String(sender.id) }, name), role, shadow, h("time", {}, moment(message.at))),
      h("div", "said", h("div", "bubble", origin.event ? happening(origin.event) : content(message.segments, marked)), !origin.event && chip, action),
      panel,
    ),
  );
}
