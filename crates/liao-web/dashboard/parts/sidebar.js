// What stands beside a conversation: its cost, its settings, and what the bot has in mind and in hand there.

/** @import { Agent, Budget, ChatId, Form, Note, Schedule, UsageRow } from "../types" */
import { chatId, chatPath, find, get, send } from "../lib/api.js";
import { budgetMeters } from "../lib/chart.js";
import { busy, button, card, fill, h, hint, rows } from "../lib/dom.js";
import { cacheShare, moment, money, percent, sum, tokens, tokensOf } from "../lib/format.js";
import { t } from "../lib/language.js";
import { saved, settingsForm } from "./form.js";
import { learnedCard } from "./learned.js";
import { personaForm } from "./persona.js";
import { replayPanel } from "./replay.js";

/** The settings that show without unfolding. */
const MAIN = ["mode", "actor_task_name", "shadow", "talkativeness"];
const AGENT_STATES = { running: t("进行中", "at work"), finished: t("已完成", "finished"), failed: t("失败", "failed") };

/** @param {ChatId} chat */
async function cost(chat) {
  /** @type {[Budget, UsageRow[]]} */
  const [budget, week] = await Promise.all([
    get("/budget", { chat: chatId(chat) }),
    get("/usage", { chat: chatId(chat), hours: 7 * 24 }),
  ]);
  const spent = `${money(sum(week, (row) => row.micros))} · ${tokens(sum(week, tokensOf))}`;
  const cached = percent(cacheShare(week));
  return [...budgetMeters(budget), hint(t(`近 7 天：${spent} · 缓存 ${cached}`, `7 days: ${spent} · ${cached} cached`))];
}

/**
 * A card for a list of the chat's whose entries can be removed. It is hidden while the list's plugin is off.
 * @template {{id: string} | {name: string}} Entry
 * @param {string} path
 * @param {string} title
 * @param {string} remove What removing an entry is called.
 * @param {(entry: Entry, path: string) => (Node | false)[]} show
 */
function listCard(path, title, remove, show) {
  const body = h("div");
  const element = card(title, body);
  let before = "";
  async function refresh() {
    /** @type {Entry[] | null} */
    const entries = await find(path);
    const typing = document.activeElement instanceof HTMLTextAreaElement && body.contains(document.activeElement);
    if (JSON.stringify(entries) === before || typing) return;
    before = JSON.stringify(entries);
    element.hidden = !entries;
    const row = (/** @type {Entry} */ entry) => {
      const own = `${path}/${encodeURIComponent("id" in entry ? entry.id : entry.name)}`;
      const drop = () => confirm(t(`确定${remove}？`, `${remove} it?`)) && send("DELETE", own).then(refresh);
      return h("div", "row", h("div", "grow wrap", show(entry, own)), button(remove, drop, { className: "quiet" }));
    };
    fill(body, rows((entries ?? []).map(row), t("暂无", "None")));
  }
  return { element, refresh };
}

/**
 * Text that is saved when it is left.
 * @param {string} label
 * @param {string} text
 * @param {string} path
 */
function rewordable(label, text, path) {
  const area = h("textarea", { rows: 2, value: text, className: "bare", ariaLabel: label });
  area.onchange = () => busy(area, () => send("PUT", path, { text: area.value }).then(saved));
  return area;
}

/** @type {(note: Note, path: string) => Node[]} */
const noteEntry = ({ text, about }, path) => [
  rewordable(t("笔记", "Note"), text, path),
  h("small", {}, about ? t(`关于 ${about}`, `About ${about}`) : t("关于这个会话", "About this chat")),
];

/** @type {(schedule: Schedule, path: string) => Node[]} */
const scheduleEntry = ({ text, due, cron }, path) => [
  rewordable(t("日程", "Schedule"), text, path),
  h("small", {}, moment(due), cron && ` · ${cron}`),
];

/** @type {(agent: Agent) => Node[]} */
const agentEntry = ({ name, status, activity }) => [
  h("b", {}, name, h("span", "tag", AGENT_STATES[status])),
  h("small", {}, activity.at(-1)),
];

/** @param {ChatId} chat */
export async function sidebar(chat) {
  const path = chatPath(chat);
  const lists = [
    listCard(`${path}/notes`, t("笔记", "Notes"), t("删除", "Delete"), noteEntry),
    learnedCard(path),
    listCard(`${path}/schedules`, t("日程", "Schedules"), t("取消", "Cancel"), scheduleEntry),
    listCard(`${path}/agents`, t("子代理", "Sub-agents"), t("结束", "End"), agentEntry),
  ];
  const spending = h("div", "stack");
  const refresh = () => Promise.all([cost(chat).then((lines) => fill(spending, lines)), ...lists.map((it) => it.refresh())]);
  /** @type {() => Promise<Form>} */
  const reload = () => get(`${path}/settings`);
  const [settings] = await Promise.all([reload(), refresh()]);

  const part = (/** @type {boolean} */ main) =>
    settingsForm(settings.fields.filter((field) => MAIN.includes(field.path[2]) === main), settings.models);
  const main = part(true);
  const persona = { path: `${path}/persona`, rows: 5, reset: t("用回默认人设", "Use the default"), reload };
  const element = h(
    "aside",
    "sidebar",
    card([t("今日用量", "Spent today"), h("span", "tag", t("含进行中的预留", "with reserves"))], spending),
    card(t("这个会话的人设", "This chat's persona"), personaForm(settings, persona)),
    card(t("行为", "Behaviour"), main, !chat.key.startsWith("private") && replayPanel(path, main), h("details", {}, h("summary", {}, t("更多", "More")), part(false))),
    lists.map((list) => list.element),
  );
  return { element, refresh };
}
