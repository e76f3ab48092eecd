// What the bot has learned in a chat by itself, each entry with the message that it came from.

/** @import { LearnedEntry, LearnedPage } from "../types" */
import { get, send } from "../lib/api.js";
import { busy, button, card, fill, h, messageOf, rows, toast } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { t } from "../lib/language.js";
import { saved } from "./form.js";

const PAGE = 20;
const KINDS = { fact: t("个人", "person"), term: t("说法", "term"), style: t("风格", "style") };

/**
 * Text that Enter or its button saves, and that Escape puts back. `inForce` tells it what is stored.
 * @param {(text: string) => Promise<string>} store
 */
function editor(store) {
  let stored = "";
  const area = h("textarea", { rows: 2, maxLength: 200, className: "bare", ariaLabel: t("学到的内容", "What was learned") });
  const mark = () => (saveButton.hidden = area.value === stored);
  const save = async () => {
    const sent = area.value;
    if (!sent.trim()) throw new Error(t("内容不能为空；不要了请点“删除”", "It cannot be empty. Delete it instead."));
    stored = await store(sent);
    if (area.value === sent) area.value = stored;
    mark();
    saved();
  };
  const saveButton = button(t("保存修改", "Save the change"), save, { hidden: true });
  area.oninput = mark;
  area.onkeydown = (event) => {
    // An input method uses both keys while a word is being composed.
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Escape") area.value = stored;
    else if (area.value !== stored && !saveButton.disabled) busy(saveButton, save);
    mark();
  };
  const inForce = (/** @type {string} */ text) => {
    if (area.value === stored) area.value = text;
    stored = text;
    mark();
  };
  return { elements: [area, saveButton], inForce };
}

/**
 * A row that outlasts refreshes, and so keeps its draft.
 * @param {string} path
 * @param {() => Promise<void>} refresh
 */
function entryRow(path, refresh) {
  const title = h("b");
  const source = h("small");
  const text = editor(async (text) => (await send("PUT", path, { text })).text);
  const drop = () => confirm(t("删除后不会再学到这一条。确定？", "Delete it? It will not be learned again.")) && send("DELETE", path).then(refresh);
  const element = h("div", "row", h("div", "grow wrap", title, text.elements, source), button(t("删除", "Delete"), drop, { className: "quiet" }));
  /** @param {LearnedEntry} entry */
  const show = ({ learned, author, at, said, text: stored }) => {
    const name = said?.sender.name || String(author);
    const subject = { fact: name, term: learned.term, style: t("群里怎么说话", "How the group writes") }[learned.kind];
    fill(title, subject, h("span", "tag", KINDS[learned.kind]), learned.edited && h("span", "tag", t("改过", "edited")));
    const line = t(`来源：${name}，${moment(at)}：${said?.text ?? ""}`, `From ${name}, ${moment(at)}: ${said?.text ?? ""}`);
    if (source.textContent !== line) source.textContent = line;
    text.inForce(stored);
  };
  return { element, show };
}

/**
 * It is hidden while the `memory` plugin is off.
 * @param {string} chatPath
 */
export function learnedCard(chatPath) {
  /** @type {Map<string, ReturnType<typeof entryRow>>} */
  const made = new Map();
  let pages = 1;
  let latest = 0;
  let listed = "?";
  const count = h("span", "tag");
  const body = h("div");
  const filter = h("input", { type: "search", maxLength: 200, placeholder: t("筛选：内容或 ID", "Filter by text or id") });
  filter.ariaLabel = filter.placeholder;
  filter.oninput = () => ((pages = 1), refresh().catch((error) => toast(messageOf(error), "bad")));
  const more = button(t("更早学到的", "Earlier ones"), () => ((pages += 1), refresh()));
  const element = card([t("学到的", "Learned"), count], filter, body, more);
  element.classList.add("learned");

  async function refresh() {
    const turn = ++latest;
    const q = filter.value.trim();
    const read = (/** @type {number} */ page) => get(`${chatPath}/learned`, { q, offset: page * PAGE, limit: PAGE });
    /** @type {LearnedPage[] | null} */
    const found = await Promise.all([...Array(pages).keys()].map(read)).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    if (turn !== latest) return;
    element.hidden = !found;
    if (!found) return;
    const entries = found.flatMap((page) => page.entries);
    const shown = entries.map((entry) => {
      const row = made.get(entry.id) ?? entryRow(`${chatPath}/notes/${encodeURIComponent(entry.id)}`, refresh);
      made.set(entry.id, row);
      row.show(entry);
      return row.element;
    });
    count.textContent = String(found[0].total);
    more.hidden = entries.length >= found[0].total;
    filter.hidden = !q && !entries.length;
    const ids = entries.map((entry) => entry.id).join();
    if (ids === listed) return;
    listed = ids;
    const focused = document.activeElement;
    fill(body, rows(shown, t("暂无", "None")));
    if (focused instanceof HTMLElement && body.contains(focused)) focused.focus();
  }
  return { element, refresh };
}
