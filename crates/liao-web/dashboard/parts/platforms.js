// Choosing a chat platform, and what each needs.

/** @import { Platforms, Status, Values } from "../types" */
import { send } from "../lib/api.js";
import { button, fill, h, labelled, update } from "../lib/dom.js";
import { editor, secret } from "../lib/editor.js";
import { t } from "../lib/language.js";

/** @typedef {{key: string, label: string, help?: string, usual?: string, required?: boolean, hidden?: boolean}} Question */

/** @type {(usual: string) => Question} */
const apiAddress = (usual) => ({ key: "api_url", label: t("接口地址", "API address"), help: t(`留空则用 ${usual}`, `If empty, ${usual}`) });

/** @type {Record<string, {title: string, steps: string, questions: Question[]}>} */
const KINDS = {
  qq_official: {
    title: t("QQ 官方机器人", "QQ's official API"),
    steps: t(
      "在 q.qq.com 创建机器人，复制 AppID 和 AppSecret。如果那里有 IP 白名单，加上这台机器的公网 IP。",
      "Create a bot at q.qq.com, and copy its AppID and AppSecret. If it has an IP allowlist, add this machine's public address.",
    ),
    questions: [
      { key: "app_id", label: "AppID", required: true },
      { key: "secret", label: "AppSecret", required: true, hidden: true },
      apiAddress("https://api.bot.qq.com"),
    ],
  },
  telegram: {
    title: "Telegram",
    steps: t(
      "给 @BotFather 发 /newbot，复制 token。再发 /setprivacy 并选 Disable，它在群里才能收到 @。",
      "Send @BotFather /newbot, and copy the token. Then send /setprivacy and choose Disable, so that it hears an @ in groups.",
    ),
    questions: [
      { key: "token", label: "Token", required: true, hidden: true },
      { key: "proxy", label: t("代理", "Proxy"), help: t("如 http://127.0.0.1:7890；能直连就留空", "Such as http://127.0.0.1:7890, if it needs one") },
      apiAddress("https://api.telegram.org"),
    ],
  },
  satori: {
    title: t("Discord、飞书等（Satori）", "Discord, Feishu and others (Satori)"),
    steps: t(
      "在 Koishi 里启用 server-satori 插件，以及要用的平台的适配器。",
      "In Koishi, switch on the plugin server-satori and the adapters of your platforms.",
    ),
    questions: [
      { key: "url", label: t("服务地址", "Server address"), usual: "http://127.0.0.1:5140/satori", required: true },
      { key: "token", label: "Token", help: t("没有就留空", "If it has one"), hidden: true },
    ],
  },
};

/** @param {Question} question */
const field = ({ key, label, help, required, hidden }) =>
  labelled(label, Object.assign(hidden ? secret(key) : h("input", { name: key }), { required: Boolean(required) }), help);

/**
 * @param {string} kind
 * @param {() => Promise<unknown>} refresh
 */
function platformForm(kind, refresh) {
  const { steps, questions } = KINDS[kind];
  const box = h("input", { name: "closes_onebot", type: "checkbox", role: "switch" });
  const closing = labelled(t("不用 NapCat，关闭它的端口", "Close NapCat's port, which I do not use"), box);

  /** @type {(changes: Values, values: Values) => Promise<unknown>} */
  function save(_, typed) {
    const answers = questions.map(({ key }) => [key, String(typed[key] ?? "").trim()]);
    const values = Object.fromEntries(answers.filter(([, answer]) => answer));
    return send("POST", "/platforms", { kind, values, closes_onebot: !closing.hidden && Boolean(typed.closes_onebot) });
  }
  const form = editor({ id: `platform:${kind}`, refresh, save, creates: true, label: t("连接", "Connect") }, questions.map(field), closing);

  /** @param {boolean} isOneBotIdle */
  function show(isOneBotIdle) {
    closing.hidden = !isOneBotIdle;
    form.show({ ...Object.fromEntries(questions.map(({ key, usual }) => [key, usual ?? ""])), closes_onebot: true });
  }
  return { element: h("div", "stack", h("p", {}, steps), form.element), show };
}

/**
 * A choice of platforms, below it what the chosen one needs, and those that are set up.
 * @param {Platforms} first
 * @param {Node} napcat What to do for OneBot.
 * @param {() => Promise<unknown>} refresh
 */
export function platformChooser(first, napcat, refresh) {
  const body = h("div");
  const stored = h("div", "rows");
  const forms = Object.keys(KINDS).map((kind) => ({ kind, title: KINDS[kind].title, ...platformForm(kind, refresh) }));
  const parts = [{ kind: "onebot", title: t("QQ（NapCat）", "QQ (NapCat)"), element: napcat }, ...forms];
  const choices = parts.map((part) => ({ ...part, choice: button(part.title, () => open(part.kind)) }));

  /** @param {string} chosen */
  function open(chosen) {
    for (const { kind, choice } of choices) choice.ariaPressed = String(kind === chosen);
    fill(body, choices.find(({ kind }) => kind === chosen)?.element);
  }

  /** @param {Platforms["platforms"][number]} platform */
  function storedRow({ kind, account }) {
    const remove = async () => {
      if (!confirm(t(`断开并删除 ${account}？聊天记录会保留。`, `Disconnect and remove ${account}? Its chats are kept.`))) return;
      await send("DELETE", `/platforms/${encodeURIComponent(account)}`);
      await refresh();
    };
    const action = button(t("删除", "Remove"), remove, { className: "quiet", ariaLabel: t(`删除 ${account}`, `Remove ${account}`) });
    return h("div", "row", h("div", "grow", h("b", {}, KINDS[kind].title), h("small", {}, String(account))), action);
  }

  /** @type {(now: {platforms: Platforms, status: Status, answered: boolean}) => void} */
  function show({ platforms, status, answered }) {
    // Once the bot has answered, its gateway may only be away.
    const isOneBotIdle = platforms.onebot && !answered && status.accounts.every(({ id }) => typeof id !== "number");
    forms.forEach((form) => form.show(isOneBotIdle));
    update(stored, platforms.platforms.map(storedRow));
  }

  open(first.platforms[0]?.kind ?? "onebot");
  return { element: h("div", "stack", h("div", "choices", choices.map(({ choice }) => choice)), body, stored), show };
}
