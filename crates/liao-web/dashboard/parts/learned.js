// What the bot has learned in a chat by itself, each entry with the message that it came from.

/** @import { LearnedEntry, LearnedPage } from "../types" */
import { find } from "../lib/api.js";
import { button, card, fill, h, keyed, report, update } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { t } from "../lib/language.js";
import { entryRow, entryText } from "./entries.js";

const PAGE = 20;
const KINDS = { fact: t("个人", "person"), term: t("说法", "term"), style: t("风格", "style") };

/**
 * @param {string} path
 * @param {() => Promise<void>} refresh
 */
function learnedRow(path, refresh) {
  const title = h("b");
  const source = h("small");
  const words = { remove: t("删除", "Delete"), question: t("删除后不会再学到这一条。确定？", "Delete it? It will not be learned again.") };
  const row = entryRow(path, refresh, words, title, entryText(t("学到的内容", "What was learned")), source);
  /** @param {LearnedEntry} entry */
  const show = ({ learned, author, at, said, text }) => {
    const name = said?.sender.name || String(author);
    const subject = { fact: name, term: learned.term, style: t("群里怎么说话", "How the group writes") }[learned.kind];
    fill(title, subject, h("span", "tag", KINDS[learned.kind]), learned.edited && h("span", "tag", t("改过", "edited")));
    update(source, [new Text(t(`来源：${name}，${moment(at)}：`, `From ${name}, ${moment(at)}: `) + (said?.text ?? ""))]);
    row.show({ text });
  };
  return { element: row.element, show };
}

/**
 * It is hidden while the `memory` plugin is off.
 * @param {string} chatPath
 */
export function learnedCard(chatPath) {
  let pages = 1;
  let latest = 0;
  const count = h("span", "tag");
  const list = h("div", "rows");
  const empty = h("p", "empty", t("暂无", "None"));
  const idOf = (/** @type {LearnedEntry} */ { id }) => id;
  const showRows = keyed(list, idOf, ({ id }) => learnedRow(`${chatPath}/notes/${encodeURIComponent(id)}`, refresh));
  const filter = h("input", { type: "search", maxLength: 200, placeholder: t("筛选：内容或 ID", "Filter by text or id") });
  filter.ariaLabel = filter.placeholder;
  filter.oninput = () => ((pages = 1), refresh().catch(report));
  const more = button(t("更早学到的", "Earlier ones"), () => ((pages += 1), refresh()));
  const element = card([t("学到的", "Learned"), count], filter, list, empty, more);
  element.classList.add("learned");

  async function refresh() {
    const turn = ++latest;
    const q = filter.value.trim();
    const read = (/** @type {number} */ page) => find(`${chatPath}/learned`, { q, offset: page * PAGE, limit: PAGE });
    /** @type {(LearnedPage | null)[]} */
    const found = await Promise.all([...Array(pages).keys()].map(read));
    if (turn !== latest) return;
    const entries = found.flatMap((page) => page?.entries ?? []);
    const total = found[0]?.total ?? 0;
    element.hidden = !found[0];
    showRows(entries);
    count.textContent = String(total);
    more.hidden = entries.length >= total;
    list.hidden = !entries.length;
    empty.hidden = !list.hidden;
    filter.hidden = !q && list.hidden;
  }
  return { element, refresh };
}
