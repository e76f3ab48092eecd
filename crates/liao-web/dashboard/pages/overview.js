// Whether the bot is reachable, what it does and what that costs.

/** @import { Activity, Budget, ChatSummary, Failure, Page, Run, Status, UsageRow } from "../types" */
import { chatId, chatPath, find, follow, get, parseChatId } from "../lib/api.js";
import { budgetMeters, chart, meter, periods } from "../lib/chart.js";
import { card, h, heading, hint, rows, tabs, update } from "../lib/dom.js";
import { cacheShare, count, money, percent, sum, tokens, tokensOf } from "../lib/format.js";
import { t } from "../lib/language.js";
import { chatName, chatRow, failureRow } from "../parts/chat.js";
import { linkRows } from "../parts/links.js";
import { settingsProblems } from "../parts/problems.js";
import { requestsCard } from "../parts/requests.js";

/** @typedef {{name: string, label: string, days: number}} Span */
/** @type {Span[]} */
const SPANS = [
  { name: "today", label: t("今天", "Today"), days: 1 },
  { name: "1", label: t("24 小时", "24 hours"), days: 1 },
  { name: "7", label: t("7 天", "7 days"), days: 7 },
  { name: "30", label: t("30 天", "30 days"), days: 30 },
];

/**
 * How many hours a span has, the present one included. Today is that of the budgets, in the bot's zone.
 * @param {Span} span
 * @param {Status} status
 */
function hoursOf({ name, days }, { time_zone }) {
  if (name !== "today") return days > 1 ? (days - 1) * 24 + new Date().getHours() + 1 : 24;
  return Number(new Date().toLocaleString("en", { hour: "numeric", hourCycle: "h23", timeZone: time_zone ?? undefined })) + 1;
}

/**
 * @param {Activity[]} activity
 * @param {UsageRow[]} usage
 * @param {number} days
 * @param {number} hourCount
 */
function charts(activity, usage, days, hourCount) {
  const talk = periods(activity, (row) => row.hour, days, hourCount);
  const spending = periods(usage, (row) => row.key, days, hourCount);
  const said = (/** @type {Activity[]} */ hours) => {
    const heard = sum(hours, (hour) => hour.heard);
    const sent = sum(hours, (hour) => hour.sent);
    const text = t(`收到 ${count(heard)} · 发出 ${count(sent)}`, `${count(heard)} heard · ${count(sent)} sent`);
    return { values: [sent, heard], text };
  };
  const cost = (/** @type {UsageRow[]} */ hours) => sum(hours, (hour) => hour.micros);
  const messages = said(talk.flatMap((period) => period.rows));
  const calls = spending.flatMap((period) => period.rows);
  // Without prices there is no money to show, so the chart shows tokens.
  const unpriced = cost(calls) === 0 && sum(calls, tokensOf) > 0;
  const made = count(sum(calls, (row) => row.calls));
  return [
    chart(
      { title: t("消息", "Messages"), total: count(sum(messages.values, Number)), caption: messages.text, tone: "green" },
      talk.map(({ label, rows }) => ({ label, ...said(rows) })),
    ),
    chart(
      {
        title: unpriced ? t("Token", "Tokens") : t("费用", "Cost"),
        total: unpriced ? count(sum(calls, tokensOf)) : money(cost(calls)),
        caption: unpriced
          ? t("在设置里填上价格就能看到费用", "Enter prices under Settings to see the cost")
          : `${tokens(sum(calls, tokensOf))} · ${t(`${made} 次调用`, `${made} calls`)}`,
        tone: "amber",
      },
      spending.map(({ label, rows }) => ({
        label,
        values: [unpriced ? sum(rows, tokensOf) : cost(rows)],
        text: `${money(cost(rows))} · ${tokens(sum(rows, tokensOf))}`,
      })),
    ),
    chart(
      {
        title: t("缓存命中", "Cache hits"),
        total: percent(cacheShare(calls)),
        caption: t("按缓存价计费的输入", "Input billed at the cached price"),
        tone: "blue",
        top: 1,
      },
      spending.map(({ label, rows }) => ({ label, values: [cacheShare(rows)], text: percent(cacheShare(rows)) })),
    ),
  ];
}

/**
 * @param {UsageRow[]} usage
 * @param {(id: string) => string} nameOf
 */
function costliest(usage, nameOf) {
  const weight = usage.some((row) => row.micros) ? (/** @type {UsageRow} */ row) => row.micros : tokensOf;
  const most = Math.max(...usage.map(weight), 1);
  return usage.map((row) =>
    h(
      "a",
      { className: "row", href: `#${chatPath(parseChatId(row.key))}` },
      h("div", "grow", h("b", {}, nameOf(row.key)), meter(weight(row) / most, "amber")),
      h("div", "figure", h("b", {}, money(row.micros)), h("small", {}, tokens(tokensOf(row)))),
    ),
  );
}

/** @param {Span} span */
async function board(span) {
  /** @type {Status} */
  const status = await get("/status");
  const hours = hoursOf(span, status);
  /** @type {[Budget, Activity[], UsageRow[], UsageRow[], ChatSummary[], Failure[], Run[]]} */
  const [budget, activity, byHour, byChat, chats, failures, runs] = await Promise.all([
    get("/budget"),
    get("/activity", { hours }),
    get("/usage", { hours, by: "hour" }),
    get("/usage", { hours, by: "chat", limit: 6 }),
    get("/chats", { limit: 6 }),
    get("/failures", { limit: 6 }),
    get("/runs", { limit: 20 }),
  ]);
  const others = new Set([...byChat.map((row) => row.key), ...failures.map((failure) => chatId(failure.chat))]);
  for (const chat of chats) others.delete(chatId(chat));
  /** @type {(ChatSummary | null)[]} */
  const named = [...chats, ...(await Promise.all([...others].map((id) => find(chatPath(parseChatId(id))))))];
  const names = new Map(named.flatMap((chat) => (chat ? [[chatId(chat), chatName(chat)]] : [])));
  const nameOf = (/** @type {string} */ id) => names.get(id) ?? id;
  const link = (/** @type {string} */ href, /** @type {string} */ label) => h("a", { href }, label);
  const cards = [
    h(
      "div",
      "columns lead",
      card([t("连接", "Connections"), link("#/setup", t("接入向导", "Set-up"))], h("div", "rows", linkRows(status, runs))),
      card(
        [t("今日额度", "Today's budget"), link("#/settings/limits", t("调整", "Change"))],
        budgetMeters(budget),
        hint(t("快用完时先停止插话，用完后停止回答。", "Near the limit it stops joining in; at the limit, answering.")),
      ),
    ),
    h("div", "columns", charts(activity, byHour, span.days, hours)),
    h(
      "div",
      "columns",
      card(t("最近的会话", "Recent chats"), rows(chats.map(chatRow), t("还没有人说话", "Nobody has written yet"))),
      card([t("花费最多", "Costliest chats"), h("span", "tag", span.label)], rows(costliest(byChat, nameOf), t("还没有花费", "Nothing spent"))),
      card(
        t("最近的失败", "Recent failures"),
        rows(failures.map((failure) => failureRow(failure, nameOf(chatId(failure.chat)))), t("一切顺利", "Nothing has failed")),
      ),
    ),
  ];
  return { status, cards };
}

/** @type {Page} */
export default async ({ params, signal }) => {
  const span = SPANS.find(({ name }) => name === params[0]) ?? SPANS[1];
  const parts = [settingsProblems(), requestsCard()];
  const body = h("div", "stack wide");
  async function refresh() {
    const [{ status, cards }] = await Promise.all([board(span), ...parts.map((part) => part.refresh())]);
    update(body, cards);
    return status;
  }
  const status = await refresh();
  if (!status.model && location.hash.length <= 2) location.replace("#/setup");
  follow(signal, refresh);
  const spans = tabs(SPANS.map(({ name, label }) => [`#/overview/${name}`, label]), `#/overview/${span.name}`);
  return h("div", "page", heading(status.name, spans), parts.map(({ element }) => element), body, hint(`liao ${status.version}`));
};
