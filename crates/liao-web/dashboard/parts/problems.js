// What keeps liao.toml from doing what it says.

/** @import { SettingsProblems } from "../types" */
import { get } from "../lib/api.js";
import { h, update, warning } from "../lib/dom.js";
import { t } from "../lib/language.js";

/** @param {string} text */
export const caution = (text) => h("p", { className: "warning warn", role: "status" }, text);

/** It shows only while there is a problem. */
export function settingsProblems() {
  const element = h("div", "stack");
  async function refresh() {
    /** @type {SettingsProblems} */
    const { mistake, awaiting_restart, warnings } = await get("/settings/problems");
    const broken = t("liao.toml 有错，仍在使用上一份设置：", "liao.toml has a mistake, so the last good settings hold: ");
    const waiting = t("这些改动没有问题，重启 liao 后生效：", "These changes are valid, and apply when liao restarts: ");
    const lines = warnings.map(caution);
    if (awaiting_restart.length) lines.unshift(caution(waiting + awaiting_restart.join(t("、", ", "))));
    if (mistake) lines.unshift(warning(broken + mistake));
    element.hidden = !lines.length;
    update(element, lines);
  }
  return { element, refresh };
}
