// What became of a message, and the timeline of the run that dealt with it.

/** @import { Explained, Message, Run, TraceStep, Why } from "../types" */
import { chatPath, find, get } from "../lib/api.js";
import { h, hint, styled } from "../lib/dom.js";
import { count, duration, percent } from "../lib/format.js";
import { t } from "../lib/language.js";
import { oneLine } from "./message.js";

const TONES = {
  good: ["sent", "acted", "answered_by"],
  busy: ["received", "waiting", "unsure", "sending", "cooling_down", "delayed"],
  warn: ["chat_not_allowed", "rate_limited", "flooded", "muted", "quiet", "expired", "send_unconfirmed", "postponed", "aborted"],
  bad: ["over_budget", "provider_failed", "refused", "too_many_steps", "not_posted", "send_failed", "blocked"],
};

/** @type {Record<string, string | undefined>} */
const TOOL_STATES_ZH = { ok: "成功", error: "出错", denied: "不允许", skipped: "已跳过", interrupted: "被打断" };

/** @param {Explained} subject */
export const toneOf = ({ outcome }) => Object.entries(TONES).find(([, kinds]) => kinds.includes(outcome.kind))?.[0] ?? "";

/** @param {Message} message */
export const isShadow = (message) => message.outcome.kind === "shadow_remark";

/** @param {Message} message */
export const verdict = (message) =>
  message.outcome.kind === "sent" && message.origin.kind !== "bot" ? t("已回复", "Answered") : message.why.summary;

/**
 * @param {TraceStep} step
 * @returns {{kind: string, name: string, ms?: number, detail?: string}}
 */
function describe(step) {
  if ("event" in step) return { kind: "event", name: step.event };
  if ("hook" in step) return { kind: "hook", name: step.hook.hook, detail: step.hook.changes.join(" · ") };
  if ("tool" in step) {
    const { name, status, ms } = step.tool;
    return { kind: status === "ok" ? "tool" : "bad", name, ms, detail: t(TOOL_STATES_ZH[status] ?? status, status) };
  }
  const { model, usage, ms, error } = step.model;
  const input = count(usage.input);
  const cached = percent(usage.cached / (usage.input || 1));
  const output = count(usage.output);
  const tokens = t(`输入 ${input}（缓存 ${cached}）· 输出 ${output}`, `${input} in (${cached} cached) · ${output} out`);
  return { kind: error ? "bad" : "model", name: model, ms, detail: error ?? tokens };
}

/** @param {Run} run */
function timeline(run) {
  /** @type {({at: number} & ReturnType<typeof describe>)[]} */
  const steps = [];
  for (const [at, raw] of run.steps) {
    const step = describe(raw);
    const last = steps.at(-1);
    if (step.kind === "event" && last?.kind === "event") last.name += ` › ${step.name}`;
    else steps.push({ at, ...step });
  }
  const whole = run.ms || 1;
  const items = steps.map(({ at, kind, name, ms, detail }) => {
    // A call is recorded when it ends.
    const start = Math.max(at - (ms ?? 0), 0);
    const timed = ms !== undefined;
    return h(
      "li",
      kind,
      h("time", {}, duration(start)),
      h(
        "div",
        {},
        h("code", {}, name),
        " ",
        h("small", {}, [timed && duration(ms), detail].filter(Boolean).join(" · ")),
      ),
      timed && styled(h("span", "span"), { from: start / whole, share: ms / whole }),
    );
  });
  return [h("h3", {}, `${t("运行过程", "The run")} · ${duration(run.ms)}`), h("ol", "timeline", items)];
}

/** @param {Why} why */
const causes = ({ detail, setting }) => [
  detail && h("p", {}, detail),
  setting && h("p", "hint", t("相关设置：", "The setting responsible: "), h("code", {}, setting)),
];

/**
 * Why the bot joined in, if nobody asked for this message of its own. That is noted on the lines that woke it.
 * @param {Message} message
 */
async function reasonToJoin({ chat, origin, run }) {
  /** @type {Message[]} */
  const before = origin.kind === "bot" && run ? await get(`${chatPath(chat)}/messages`, { before: run }) : [];
  for (const line of before.filter((other) => other.run === run)) {
    const why = line.why_earlier?.[line.earlier?.findLastIndex(({ kind }) => kind === "joined_in") ?? -1];
    if (why) return [h("p", {}, t("为什么插话：", "Why it joined in: "), why.detail)];
  }
  return [];
}

/**
 * Why a message fared as it did.
 * @param {Message} message
 * @returns {Promise<(Node | null | "")[]>}
 */
export async function explanation(message) {
  const { chat, outcome, why } = message;
  const earlier = (message.why_earlier ?? []).flatMap((was) => [
    h("p", {}, t("起初：", "At first: "), was.summary),
    ...causes(was),
  ]);
  const reason = [h("b", {}, verdict(message)), ...causes(why), ...earlier, ...(await reasonToJoin(message))];
  /** @type {Message | null} */
  const other = outcome.into ? await find(`${chatPath(chat)}/messages/${outcome.into}`) : null;
  if (other) return [...reason, h("blockquote", {}, oneLine(other)), ...(await explanation(other))];
  if (!message.run) return reason;
  /** @type {Run | null} */
  const run = await find(`${chatPath(chat)}/runs/${message.run}`);
  const missing = t("运行还没结束，或记录已过期。", "The run has not ended, or its trace is no longer kept.");
  return [...reason, ...(run ? timeline(run) : [hint(missing)])];
}
