// From nothing to a first answer. Each step ticks itself off when liao sees it done.

/** @import { ChatSummary, Failure, Gateway, Page, Platforms, Providers, Setup, Status } from "../types" */
import { WATCH_MS, chatId, follow, get } from "../lib/api.js";
import { button, h, heading, hint, labelled, toast, update, warning } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { chatName, chatRow, failureRow, isLocal } from "../parts/chat.js";
import { accountRows } from "../parts/links.js";
import { platformChooser } from "../parts/platforms.js";
import { newProvider } from "../parts/provider.js";
import { zoneCard } from "../parts/zone.js";

/**
 * @param {string} label
 * @param {string} value
 */
function copyable(label, value) {
  // As an attribute, the value counts when `update` compares it.
  const input = h("input", { defaultValue: value, readOnly: true });
  const copy = async () => {
    input.select();
    // The clipboard API is missing on plain HTTP, as on a home network.
    if (navigator.clipboard) await navigator.clipboard.writeText(value);
    else document.execCommand("copy");
    toast(t("已复制", "Copied"));
  };
  const action = button(t("复制", "Copy"), copy, { ariaLabel: t(`复制 ${label}`, `Copy ${label}`) });
  return h("div", "copy", labelled(label, input), action);
}

/** @param {Gateway} gateway */
function napcat(gateway) {
  const address = gateway.listen.replace(/^(0\.0\.0\.0|\[::\])/, () => location.hostname);
  const port = address.split(":").at(-1);
  return [
    h(
      "p",
      {},
      t(
        "在 NapCat 的 WebUI 里打开「网络配置」，新建一个「Websocket 客户端」，填入下面几项，启用并保存。",
        "In NapCat's web UI, open the network settings, add a WebSocket client with these values, and enable it.",
      ),
    ),
    copyable(t("名称", "Name"), "liao"),
    copyable("URL", `ws://${address}/onebot/v11/ws`),
    gateway.token
      ? copyable("Token", gateway.token)
      : hint(t("配置了 system_tools，所以 Token 不在这里显示：见 liao.toml 的 [onebot]。", "With system_tools set up, the token is only in liao.toml, under [onebot].")),
    copyable(t("重连间隔", "Reconnect interval"), "1000"),
    h(
      "p",
      {},
      t(
        "再到「系统配置 → OneBot配置」打开「启用本地文件到URL」（enableLocalFile2Url），liao 自己下载不了的图片和语音就能由它转交。",
        "Then turn on enableLocalFile2Url in the OneBot tab of its system settings, so that it hands over pictures and voice that liao cannot fetch.",
      ),
    ),
    gateway.loopback &&
      hint(
        t(
          `这个地址只有本机能连。NapCat 在 Docker 里或别的机器上时，在 liao.toml 的 [onebot] 里写 listen = "0.0.0.0:${port}" 并重启 liao，URL 里改用这台机器的 IP。`,
          `Only this machine can reach that address. For NapCat in Docker or elsewhere, set listen = "0.0.0.0:${port}" under [onebot] in liao.toml, restart liao, and put this machine's IP address into the URL.`,
        ),
      ),
  ];
}

/** @typedef {{status: Status, setup: Setup, chats: ChatSummary[], failures: Failure[], platforms: Platforms}} Progress */

/**
 * @param {string} title
 * @param {(progress: Progress) => unknown} isDone
 * @param {(progress: Progress) => (Node | false | null | undefined | "")[]} describe What is said of the progress, below `fixed`.
 * @param {...import("../lib/dom.js").Child} fixed
 */
function step(title, isDone, describe, ...fixed) {
  const news = h("div", "stack");
  const element = h("li", "card", h("h2", {}, title), ...fixed, news);
  const show = (/** @type {Progress} */ progress) => {
    element.classList.toggle("done", Boolean(isDone(progress)));
    update(news, describe(progress).filter((line) => line instanceof Node));
  };
  return { element, show };
}

/** @param {Progress} progress */
const isConnected = ({ status }) => status.accounts.some((account) => account.connected || account.elsewhere);

/** @param {Progress} progress */
const modelNews = ({ status: { model } }) => [
  model && h("p", {}, h("code", {}, model), " ", h("a", { href: "#/settings/models" }, t("更改", "Change"))),
];

/** @param {Progress} progress */
const connectionNews = (progress) => [
  ...progress.status.accounts.flatMap(accountRows),
  progress.setup.refusal && warning(progress.setup.refusal),
  !isConnected(progress) && h("p", "waiting", t("等待连接", "Waiting for a connection")),
];

/** @param {Platforms} platforms */
function adminCodes({ admin_codes }) {
  const label = t("管理员口令", "Admin code");
  const how = t("把这个一次性口令私聊发给机器人，你就是它的管理员。", "Send the bot this one-time code in private to become its admin.");
  return [admin_codes.length > 0 && hint(how), ...admin_codes.map(({ realm, code }) => copyable(realm ? `${label} (${realm})` : label, code))];
}

/** @param {Progress} progress */
function answerNews({ setup: { answered }, chats, failures, platforms }) {
  const latest = chats.find((chat) => !isLocal(chat));
  const failure = !answered && latest && failures.find(({ chat }) => chatId(chat) === chatId(latest));
  const ask = t("用你自己的账号私聊机器人，或者在群里 @ 它。", "Write to the bot from your own account, or @ it in a group.");
  const playground = h("a", { href: "#/playground" }, t("也可以先在这里试聊。", "Or try it here first."));
  const finished = t("它回答了，一切就绪。", "It has answered. You are all set.");
  const next = h("a", { href: "#/settings" }, t("接下来：看看管理员是不是你，再给它写个人设。", "Next: check that you are its admin, and give it a persona."));
  return [
    h("p", {}, answered ? [finished, " ", next] : [ask, " ", playground]),
    latest && (failure ? failureRow(failure, chatName(latest)) : chatRow(latest)),
    ...adminCodes(platforms),
  ];
}

/** @type {Page} */
export default async ({ signal }) => {
  /** @type {Providers} */
  let providers = await get("/providers");
  const chooser = newProvider(() => providers, refresh);
  const zone = zoneCard(refresh);
  /** @type {Platforms} */
  const first = await get("/platforms");
  const closed = t("OneBot 已关闭。要用 NapCat，请在 liao.toml 的 [onebot] 里写 enable = true 并重启 liao。", "OneBot is off. For NapCat, set enable = true under [onebot] in liao.toml, and restart liao.");
  const forNapCat = h("div", "stack", first.onebot ? napcat(await get("/gateway")) : hint(closed));
  const platform = platformChooser(first, forNapCat, refresh);
  const steps = [
    step(t("选一个模型", "Choose a model"), ({ status }) => status.model, modelNews, chooser),
    step(t("连上聊天平台", "Connect a platform"), isConnected, connectionNews, platform.element),
    step(t("说第一句话", "Say hello"), ({ setup }) => setup.answered, answerNews),
  ];

  async function refresh() {
    const paths = ["/status", "/setup", "/chats?limit=10", "/failures", "/providers", "/platforms"];
    const [status, setup, chats, failures, known, platforms] = await Promise.all(paths.map((path) => get(path)));
    providers = known;
    chooser.hidden = Boolean(status.model);
    steps.forEach((one) => one.show({ status, setup, chats, failures, platforms }));
    platform.show({ platforms, status, answered: setup.answered });
    zone.show(status);
  }

  await refresh();
  follow(signal, refresh, { everyMs: WATCH_MS });
  const list = h("ol", "steps", steps.map(({ element }) => element));
  return h("div", "page slim", heading(t("三步开聊", "Three steps to a first chat")), list, zone.element);
};
