// The collection of the `memes` plugin.

/** @import { Page, Sticker } from "../types" */
import { find, follow, get } from "../lib/api.js";
import { button, h, heading, hint, keyed } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { STICKERS, identity, stickerTile } from "../parts/sticker.js";

const PAGE = 120;

/**
 * @param {Sticker[]} all
 * @param {AbortSignal} signal
 */
function collection(all, signal) {
  let wanted = PAGE;
  const gallery = h("div", "gallery");
  const showTiles = keyed(gallery, identity, (sticker) => stickerTile(sticker, refresh));
  const filter = h("input", { type: "search", placeholder: t("描述或 #标签", "Description or #tag"), oninput: draw });
  const more = button(t("更多", "More"), () => ((wanted += PAGE), draw()));
  const empty = h("p", "card empty");
  const none = t(
    "还没有表情。群里反复出现的表情会被自动收进来，这需要一个能看图的模型。",
    "No stickers yet. Those that a group keeps using are collected, which takes a model that sees pictures.",
  );

  async function refresh() {
    all = await get(STICKERS);
    draw();
  }

  function draw() {
    const words = filter.value.toLowerCase().replaceAll("＃", "#").split(/\s+/).filter(Boolean);
    const matches = (/** @type {Sticker} */ { description, tags }) => {
      const text = [description, ...tags.map((tag) => `#${tag}`)].join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    };
    const found = all.filter(matches);
    showTiles(found.slice(0, wanted));
    more.hidden = found.length <= wanted;
    empty.hidden = found.length > 0;
    empty.textContent = all.length ? t("没有符合的表情。", "No sticker matches.") : none;
  }

  draw();
  follow(signal, refresh);
  return h("div", "page", heading(t("表情", "Stickers"), filter), gallery, empty, more);
}

/** @type {Page} */
export default async ({ signal }) => {
  const all = await find(STICKERS);
  if (all) return collection(all, signal);
  const off = hint(t("memes 插件没有开，机器人不会收藏或发送表情。", "The memes plugin is off, so no stickers are kept or sent. "));
  off.append(h("a", { href: "#/plugins" }, t("去开启", "Switch it on")));
  return h("div", "page", heading(t("表情", "Stickers")), off);
};
