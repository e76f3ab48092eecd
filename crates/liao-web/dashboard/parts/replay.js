// Tries the behaviour settings, saved or not, on a group's past talk.

/** @import { Replay } from "../types" */
import { send } from "../lib/api.js";
import { button, fill, h, hint, rows } from "../lib/dom.js";
import { moment, money, tokens } from "../lib/format.js";
import { t } from "../lib/language.js";

const SHOWN_MOMENTS = 50;
const KINDS = { follow_up: t("接话", "follow-up"), remark: t("插话", "remark") };

/** @param {Replay["moments"][number]} spoken */
const momentRow = ({ at, speaker, text, kind, reason }) =>
  h("div", "row", h("div", "grow wrap", h("b", {}, speaker, h("span", "tag", KINDS[kind])), text, h("small", {}, `${moment(at)} · ${reason}`)));

/** @param {Replay} report */
function show(report) {
  if (!report.lines) return [hint(t("最近 7 天这个群里没有消息。", "Nobody has written here in the last 7 days."))];
  const { lines, answers, follow_ups, remarks, guesses } = report;
  const hourly = report.remarks_per_hour.toFixed(1);
  const cost = [tokens(report.tokens_per_day), report.micros_per_day > 0 && money(report.micros_per_day)].filter(Boolean).join(" · ");
  return [
    h("p", {}, t(
      `${lines} 条消息里：被叫到 ${answers} 次，接话 ${follow_ups} 次，插话 ${remarks} 次（有人聊天时每小时 ${hourly} 次）。`,
      `In ${lines} lines: addressed ${answers} times, ${follow_ups} follow-ups, ${remarks} remarks (${hourly} for each hour with talk).`,
    )),
    h("p", {}, t(`预计每天：${cost}`, `Estimated a day: ${cost}`)),
    guesses > 0 && hint(t(`没有调用模型，其中 ${guesses} 次判断是推测的。`, `No model was called, so ${guesses} verdicts are guesses.`)),
    rows(report.moments.slice(-SHOWN_MOMENTS).reverse().map(momentRow), t("它不会主动开口。", "It would not have spoken up.")),
  ];
}

/**
 * @param {string} path The chat's.
 * @param {() => {path: string[], value: unknown}[]} unsaved The edits that are tried.
 */
export function replayPanel(path, unsaved) {
  const result = h("div", "stack");
  async function replay() {
    const set = Object.fromEntries(unsaved().map((edit) => [edit.path.slice(2).join("."), edit.value]));
    fill(result, show(await send("POST", `${path}/replay`, { set, language: t("zh", "en") })));
  }
  const about = t("用上面的设置回放最近的聊天，不必先保存。不发消息，也不花钱。", "Plays the recent talk under the settings above, saved or not. It sends and costs nothing.");
  return h("div", "stack replay", h("div", "actions", button(t("回放试试", "Replay"), replay)), hint(about), result);
}
