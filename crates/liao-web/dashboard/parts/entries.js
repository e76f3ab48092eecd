// What the bot has in mind and in hand in a chat: notes, schedules and sub-agents.

/** @import { Agent, Note, Schedule, Values } from "../types" */
/** @import { Child } from "../lib/dom.js" */
import { find, send } from "../lib/api.js";
import { button, card, fill, h, keyed, labelled } from "../lib/dom.js";
import { editor } from "../lib/editor.js";
import { moment, narrow } from "../lib/format.js";
import { t } from "../lib/language.js";

const AGENT_STATES = { running: t("进行中", "at work"), finished: t("已完成", "finished"), failed: t("失败", "failed") };

/** @param {string} label */
export const entryText = (label) => h("textarea", { name: "text", required: true, rows: 2, className: "bare", ariaLabel: label });

/**
 * A row for what `PUT` changes and `DELETE` removes at `path`.
 * @param {string} path
 * @param {() => Promise<unknown>} refresh
 * @param {{remove: string, question?: string}} words What removing it is called, and what is asked first.
 * @param {...Child} children
 */
export function entryRow(path, refresh, { remove, question = t(`确定${remove}？`, `${remove} it?`) }, ...children) {
  const save = (/** @type {Values} */ changes) => send("PUT", path, changes.when ? { ...changes, when: narrow(String(changes.when)) } : changes);
  const form = editor({ id: path, refresh, save, className: "fields compact grow" }, ...children);
  const drop = async () => {
    if (!confirm(question)) return;
    await send("DELETE", path);
    form.drop(Object.keys(form.values()));
    await refresh();
  };
  return { element: h("div", "row entry", form.element, button(remove, drop, { className: "quiet" })), show: form.show };
}

/**
 * A card for one of a chat's lists. It is hidden while the list's plugin is off.
 * @template {{id: string} | {name: string}} Entry
 * @param {string} path
 * @param {string} title
 * @param {(path: string, refresh: () => Promise<unknown>) => {element: Element, show: (entry: Entry) => void}} makeRow
 */
function listCard(path, title, makeRow) {
  const list = h("div", "rows");
  const empty = h("p", "empty", t("暂无", "None"));
  const element = card(title, list, empty);
  const idOf = (/** @type {Entry} */ entry) => ("id" in entry ? entry.id : entry.name);
  const show = keyed(list, idOf, (entry) => makeRow(`${path}/${encodeURIComponent(idOf(entry))}`, refresh));
  async function refresh() {
    /** @type {Entry[] | null} */
    const entries = await find(path);
    element.hidden = !entries;
    list.hidden = !entries?.length;
    empty.hidden = !list.hidden;
    show(entries ?? []);
  }
  return { element, refresh };
}

/** @param {string} chatPath */
export const notesCard = (chatPath) =>
  listCard(`${chatPath}/notes`, t("笔记", "Notes"), (path, refresh) => {
    const subject = h("small");
    const row = entryRow(path, refresh, { remove: t("删除", "Delete") }, entryText(t("笔记", "Note")), subject);
    const show = (/** @type {Note} */ { text, about, about_name }) => {
      const who = about_name ? `${about_name} (${about})` : about;
      subject.textContent = about ? t(`关于 ${who}`, `About ${who}`) : t("关于这个会话", "About this chat");
      row.show({ text });
    };
    return { element: row.element, show };
  });

/** @param {string} chatPath */
export const schedulesCard = (chatPath) =>
  listCard(`${chatPath}/schedules`, t("日程", "Schedules"), (path, refresh) => {
    const next = h("small");
    const help = t("如 2027-03-01 08:00、1h30m，或 0 9 * * 1-5（工作日 9 点），按机器人的时区", "Such as 2027-03-01 08:00, 1h30m, or 0 9 * * 1-5 for weekdays at 9, in the bot's zone");
    const time = labelled(t("时间", "When"), h("input", { name: "when", required: true }), help);
    const row = entryRow(path, refresh, { remove: t("取消", "Cancel") }, entryText(t("日程", "Schedule")), time, next);
    const show = (/** @type {Schedule} */ { text, when, due }) => {
      next.textContent = t("下一次（按浏览器的时区）：", "Next, by this browser's clock: ") + moment(due);
      row.show({ text, when });
    };
    return { element: row.element, show };
  });

/** @param {string} chatPath */
export const agentsCard = (chatPath) =>
  listCard(`${chatPath}/agents`, t("子代理", "Sub-agents"), (path, refresh) => {
    const about = h("div", "grow wrap");
    const row = entryRow(path, refresh, { remove: t("结束", "End") }, about);
    const show = (/** @type {Agent} */ { name, status, activity }) => {
      fill(about, h("b", {}, name, h("span", "tag", AGENT_STATES[status])), h("small", {}, activity.at(-1)));
      row.show({});
    };
    return { element: row.element, show };
  });
