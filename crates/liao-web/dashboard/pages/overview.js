// Whether the bot is reachable, what it does and what that costs.

/** @import { Activity, Budget, ChatSummary, Page, Run, Status, UsageRow } from "../types" */
import { chatId, chatPath, find, follow, get, parseChatId } from "../lib/api.js";
import { budgetMeters, chart, meter, periods } from "../lib/chart.js";
import { card, h, heading, hint, rows, tabs, update } from "../lib/dom.js";
import { cacheShare, count, moment, money, percent, sum, tokens, tokensOf } from "../lib/format.js";
import { t } from "../lib/language.js";
import { chatName, chatRow } from "../parts/chat.js";
import { linkRows } from "../parts/links.js";
import { requestsCard } from "../parts/requests.js";

const SPANS = [1, 7, 30];

/**
 * @param {Activity[]} activity
 * @param {UsageRow[]} usage
 * @param {number} days
 */
function charts(activity, usage, days) {
  const talk = periods(activity, (row) => row.hour, days);
  const spending = periods(usage, (row) => row.key, days);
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

/**
 * @param {Run} run
 * @param {(id: string) => string} nameOf
 */
function failure({ chat, at, why }, nameOf) {
  const cause = why.detail ?? why.setting ?? "";
  return h(
    "a",
    { className: "row", href: `#${chatPath(chat)}`, title: cause },
    h("div", "grow", h("b", "failed", why.summary), h("small", {}, `${nameOf(chatId(chat))} · ${cause}`)),
    h("time", {}, moment(at)),
  );
}

/** @param {number} days */
async function board(days) {
  const now = new Date();
  const hours = days > 1 ? (days - 1) * 24 + now.getHours() + 1 : 24;
  /** @type {[Status, Budget, Activity[], UsageRow[], UsageRow[], ChatSummary[], Run[], Run[]]} */
  const [status, budget, activity, byHour, byChat, chats, failures, runs] = await Promise.all([
    get("/status"),
    get("/budget"),
    get("/activity", { hours }),
    get("/usage", { hours, by: "hour" }),
    get("/usage", { hours, by: "chat", limit: 6 }),
    get("/chats", { limit: 6 }),
    get("/runs", { failed: true, limit: 6 }),
    get("/runs", { limit: 20 }),
  ]);
  const others = new Set([...byChat.map((row) => row.key), ...failures.map((run) => chatId(run.chat))]);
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
    h("div", "columns", charts(activity, byHour, days)),
    h(
      "div",
      "columns",
      card(t("最近的会话", "Recent chats"), rows(chats.map(chatRow), t("还没有人说话", "Nobody has written yet"))),
      card(t("花费最多", "Costliest chats"), rows(costliest(byChat, nameOf), t("还没有花费", "Nothing spent"))),
      card(
        t("最近的失败", "Recent failures"),
        rows(failures.map((run) => failure(run, nameOf)), t("一切顺利", "Nothing has failed")),
      ),
    ),
  ];
  return { status, cards };
}

/** @type {Page} */
export default async ({ params, signal }) => {
  const days = SPANS.find((span) => String(span) === params[0]) ?? 1;
  const requests = requestsCard();
  const [{ status, cards }] = await Promise.all([board(days), requests.refresh()]);
  if (!status.model && location.hash.length <= 2) location.replace("#/setup");
  const body = h("div", "stack wide", cards);
  const refreshBoard = async () => update(body, (await board(days)).cards);
  follow(signal, () => Promise.all([refreshBoard(), requests.refresh()]));
  const label = (/** @type {number} */ span) => (span > 1 ? t(`${span} 天`, `${span} days`) : t("24 小时", "24 hours"));
  const spans = tabs(SPANS.map((span) => [`#/overview/${span}`, label(span)]), `#/overview/${days}`);
  return h("div", "page", heading(status.name, spans), requests.element, body, hint(`liao ${status.version}`));
};
