// What stands beside a conversation: its cost, its settings, and what the bot has in mind and in hand there.

/** @import { Budget, ChatId, Form, UsageRow } from "../types" */
import { chatId, chatPath, get } from "../lib/api.js";
import { budgetMeters } from "../lib/chart.js";
import { card, h, hint, update } from "../lib/dom.js";
import { cacheShare, money, percent, sum, tokens, tokensOf } from "../lib/format.js";
import { t } from "../lib/language.js";
import { agentsCard, notesCard, schedulesCard } from "./entries.js";
import { settingsForm } from "./form.js";
import { learnedCard } from "./learned.js";
import { personaForm } from "./persona.js";
import { replayPanel } from "./replay.js";

/** The settings that show without unfolding. */
const MAIN = ["mode", "actor_task_name", "shadow", "talkativeness"];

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

/** @param {ChatId} chat */
export async function sidebar(chat) {
  const path = chatPath(chat);
  const lists = [notesCard(path), learnedCard(path), schedulesCard(path), agentsCard(path)];
  const spending = h("div", "stack");
  const readRest = () => Promise.all([cost(chat).then((lines) => update(spending, lines)), ...lists.map((list) => list.refresh())]);
  /** @type {() => Promise<Form>} */
  const readSettings = () => get(`${path}/settings`);
  const [first] = await Promise.all([readSettings(), readRest()]);

  const [main, rest] = [true, false].map((isMain) => settingsForm(first, (field) => MAIN.includes(field.path[2]) === isMain, refresh));
  const persona = personaForm(first, { path: `${path}/persona`, rows: 5, reset: t("用回默认人设", "Use the default persona"), refresh });
  const whose = h("span", "tag");
  const ownCount = h("span", "tag");

  /** @param {Form} settings */
  function show(settings) {
    for (const form of [main, rest, persona]) form.show(settings);
    whose.textContent = settings.own_persona ? t("单独设置", "This chat's own") : t("跟随默认", "The default");
    const own = settings.fields.filter((field) => field.own && !MAIN.includes(field.path[2])).length;
    Object.assign(ownCount, { hidden: !own, textContent: t(`${own} 项单独设置`, `${own} of its own`) });
  }

  async function refresh() {
    show((await Promise.all([readSettings(), readRest()]))[0]);
  }

  show(first);
  const defaults = h("a", { href: "#/settings/chat" }, t("默认设置", "Defaults"));
  const replay = !chat.key.startsWith("private") && replayPanel(path, () => [...main.edits(), ...rest.edits()]);
  const more = h("details", { open: rest.edits().length > 0 }, h("summary", {}, t("更多", "More"), ownCount), rest.element);
  const element = h(
    "aside",
    "sidebar",
    card([t("今日用量", "Spent today"), h("span", "tag", t("含进行中的预留", "with reserves"))], spending),
    card([t("这个会话的人设", "This chat's persona"), whose], persona.element),
    card([t("行为", "Behaviour"), defaults], main.element, replay, more),
    lists.map((list) => list.element),
  );
  return { element, refresh };
}
