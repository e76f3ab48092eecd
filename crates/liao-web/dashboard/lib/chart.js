// Bar charts and meters, drawn with CSS so that they fit any width.

/** @import { Budget } from "../types" */
import { h, hint, styled } from "./dom.js";
import { clock, count, day, money } from "./format.js";
import { t } from "./language.js";

/**
 * Sorts hourly rows into the last `hours`, or into local days if `days` is more than one.
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => string} hourOf
 * @param {number} days
 * @param {number} hours
 */
export function periods(rows, hourOf, days, hours) {
  const now = new Date();
  const hour = Math.floor(now.getTime() / 3.6e6);
  const length = days > 1 ? days : hours;
  const start = (/** @type {number} */ back) =>
    days > 1 ? new Date(now.getFullYear(), now.getMonth(), now.getDate() - back) : new Date((hour - back) * 3.6e6);
  const times = rows.map((row) => Date.parse(hourOf(row)));
  return Array.from({ length }, (_, index) => {
    const from = start(length - 1 - index);
    const to = start(length - 2 - index);
    return { label: (days > 1 ? day : clock)(from), rows: rows.filter((_, n) => times[n] >= +from && times[n] < +to) };
  });
}

/**
 * A figure with one stack of bars for each period. Pointing at one shows its numbers in place of the caption.
 * @param {{title: string, total: string, caption: string, tone: string, top?: number}} figure
 * @param {{label: string, values: number[], text: string}[]} stacks
 */
export function chart({ title, total, caption, tone, top }, stacks) {
  const highest = top ?? (Math.max(...stacks.map(({ values }) => values.reduce((a, b) => a + b))) || 1);
  const readout = h("small", {}, caption);
  const columns = stacks.map(({ label, values, text }) => {
    const bars = values.map((value) => styled(h("i"), { share: value / highest }));
    return h("div", { onpointerenter: () => (readout.textContent = `${label} · ${text}`) }, bars);
  });
  const ticks = [0, stacks.length >> 1, stacks.length - 1].map((index) => h("span", {}, stacks[index].label));
  return h(
    "figure",
    `card chart ${tone}`,
    h("figcaption", {}, h("h2", {}, title), h("strong", {}, total), readout),
    h("div", { className: "bars", onpointerleave: () => (readout.textContent = caption) }, columns),
    h("div", "ticks", ticks),
  );
}

/**
 * @param {number} share From 0 to 1.
 * @param {string} [tone]
 */
export const meter = (share, tone = "") => styled(h("span", `meter ${tone}`), { share: Math.min(share, 1) });

/** @param {Budget} budget */
export function budgetMeters({ spent, max_tokens, max_micros, held_by_whole, unpriced }) {
  /** @type {(label: string, used: number, most: number | null, show: (amount: number) => string) => Node} */
  const line = (label, used, most, show) => {
    const share = most ? used / most : 0;
    return h(
      "div",
      "budget",
      h("span", {}, label),
      h("span", {}, h("b", {}, show(used)), ` / ${most ? show(most) : t("不限", "no limit")}`),
      meter(share, share > 0.95 ? "bad" : share > 0.75 ? "warn" : ""),
    );
  };
  const lines = [line(t("费用", "Cost"), spent.micros, max_micros, money), line(t("Token", "Tokens"), spent.tokens, max_tokens, count)];
  if (held_by_whole) {
    lines.push(hint(t("上限来自机器人的总额度；一个群最多用它的四分之三。", "The limit comes from the whole bot's budget, of which one group may use three quarters.")));
  }
  if (unpriced.length) {
    const names = unpriced.join(t("、", ", "));
    const text = t(`${names} 没有填价格，费用上限管不住它。`, `${names}: no price is set, so the limit on cost does not hold. `);
    lines.push(h("p", "warning warn", text, h("a", { href: "#/settings/models" }, t("去填价格", "Enter prices"))));
  }
  return lines;
}
