// Numbers and times as people read them.

/** @import { UsageRow } from "../types" */
import { language, t } from "./language.js";

/** A Chinese input method types wide digits and punctuation. @param {string} text */
export const narrow = (text) => text.normalize("NFKC");

export const count = new Intl.NumberFormat(language, { notation: "compact", maximumFractionDigits: 1 }).format;

export const percent = new Intl.NumberFormat(language, { style: "percent" }).format;

/**
 * Millionths of the operator's currency, whose name liao does not know.
 * @param {number} micros
 */
export const money = (micros) => (micros / 1e6).toFixed(micros > 0 && micros < 10_000 ? 4 : 2);

/** @param {number} ms */
export const duration = (ms) => (ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`);

/** @param {Date} date */
export const day = (date) => date.toLocaleDateString(language, { month: "short", day: "numeric" });

/** @param {Date} date */
export const clock = (date) => date.toLocaleTimeString(language, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

/**
 * A time, with its day unless that is today.
 * @param {string} timestamp
 */
export function moment(timestamp) {
  const date = new Date(timestamp);
  return date.toDateString() === new Date().toDateString() ? clock(date) : `${day(date)} ${clock(date)}`;
}

/** @param {UsageRow} row */
export const tokensOf = (row) => row.usage.input + row.usage.output;

/** @param {number} number */
export const tokens = (number) => `${count(number)} ${t("token", "tokens")}`;

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => number} value
 */
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

/**
 * The share of input tokens that a cache served.
 * @param {UsageRow[]} usage
 */
export const cacheShare = (usage) => sum(usage, (row) => row.usage.cached) / (sum(usage, (row) => row.usage.input) || 1);
