// The collection of the `memes` plugin.

/** @import { Page, Sticker } from "../types" */
import { chatPath, find, send, url } from "../lib/api.js";
import { button, fill, h, heading, hint } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { chatName } from "../parts/chat.js";

const STICKERS = "/plugins/memes/stickers";
const PAGE = 120;

/** @param {Sticker[]} all */
function collection(all) {
  let wanted = PAGE;
  const gallery = h("div", "gallery");
  const filter = h("input", { type: "search", placeholder: t("描述或标签", "Description or tag"), oninput: draw });
  const more = button(t("更多", "More"), () => ((wanted += PAGE), draw()));
  const empty = h("p", "card empty", t("没有表情。它会把群里见到的好表情收进来。", "No stickers. It collects good ones from chats."));

  /** @param {Sticker} sticker */
  function tile(sticker) {
    const { id, hash, description, tags, chat, shared } = sticker;
    const remove = async () => {
      if (!confirm(t("删除这个表情？", "Delete this sticker?"))) return;
      await send("DELETE", `${STICKERS}/${encodeURIComponent(id)}`);
      all.splice(all.indexOf(sticker), 1);
      draw();
    };
    const where = shared ? t("所有会话", "Every chat") : h("a", { href: `#${chatPath(chat)}` }, chatName(chat));
    return h(
      "figure",
      "card",
      h("img", { src: url(`/media/${hash}`), alt: "", loading: "lazy" }),
      h("figcaption", {}, description),
      h("small", {}, tags.map((tag) => `#${tag}`).join(" ")),
      h("footer", {}, h("small", {}, where), button(t("删除", "Delete"), remove, { className: "quiet" })),
    );
  }

  function draw() {
    const words = filter.value.trim().toLowerCase();
    const found = all.filter(({ description, tags }) => [description, ...tags].join(" ").toLowerCase().includes(words));
    fill(gallery, found.slice(0, wanted).map(tile));
    more.hidden = found.length <= wanted;
    empty.hidden = found.length > 0;
  }

  draw();
  return h("div", "page", heading(t("表情", "Stickers"), filter), gallery, empty, more);
}

/** @type {Page} */
export default async () => {
  const all = await find(STICKERS);
  if (all) return collection(all);
  const off = hint(t("memes 插件没有开，机器人不会收藏或发送表情。", "The memes plugin is off, so no stickers are kept or sent. "));
  off.append(h("a", { href: "#/plugins" }, t("去开启", "Switch it on")));
  return h("div", "page", heading(t("表情", "Stickers")), off);
};
