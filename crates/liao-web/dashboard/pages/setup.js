// From nothing to a first answer. Each step ticks itself off when liao sees it done.

/** @import { ChatSummary, Gateway, Page, Providers, Status } from "../types" */
import { follow, get } from "../lib/api.js";
import { button, fill, h, heading, hint, labelled, toast } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { chatRow, isLocal } from "../parts/chat.js";
import { accountRow } from "../parts/links.js";
import { newProvider } from "../parts/provider.js";
import { zoneCard } from "../parts/zone.js";

/**
 * @param {string} label
 * @param {string} value
 */
function copyable(label, value) {
  const input = h("input", { value, readOnly: true });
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
          "这个地址只有本机能连。NapCat 在 Docker 里或别的机器上时，把 liao.toml 的 onebot.listen 改到 0.0.0.0。",
          "Only this machine can reach that address. For NapCat in Docker or elsewhere, set onebot.listen to 0.0.0.0.",
        ),
      ),
  ];
}

/** @type {Page} */
export default async ({ signal }) => {
  /** @type {[Providers, Gateway]} */
  const [providers, gateway] = await Promise.all([get("/providers"), get("/gateway")]);
  const chooser = newProvider(providers, refresh);
  const model = h("p");
  const accounts = h("div", "rows");
  const first = h("div", "stack");
  const steps = [
    h("li", "card", h("h2", {}, t("选一个模型", "Choose a model")), chooser, model),
    h("li", "card", h("h2", {}, t("连上 QQ", "Connect QQ")), napcat(gateway), accounts),
    h("li", "card", h("h2", {}, t("说第一句话", "Say hello")), first),
  ];

  async function refresh() {
    /** @type {[Status, ChatSummary[]]} */
    const [status, chats] = await Promise.all([get("/status"), get("/chats", { limit: 10 })]);
    const latest = chats.find((chat) => !isLocal(chat));
    const answered = status.accounts.some((account) => account.can_send);
    const done = [status.model, status.accounts.some((account) => account.connected || account.elsewhere), answered];
    steps.forEach((step, index) => step.classList.toggle("done", Boolean(done[index])));
    chooser.hidden = Boolean(status.model);
    model.hidden = !status.model;
    fill(model, h("code", {}, status.model), " ", h("a", { href: "#/settings/models" }, t("更改", "Change")));
    fill(accounts, status.accounts.map(accountRow), !done[1] && h("p", "waiting", t("等待 NapCat 连进来", "Waiting for NapCat")));
    const ask = t("用你自己的账号私聊机器人，或者在群里 @ 它。", "Write to the bot from your own account, or @ it in a group.");
    const playground = h("a", { href: "#/playground" }, t("也可以先在这里试聊。", "Or try it here first."));
    const finished = t("它回答了，一切就绪。", "It has answered. You are all set.");
    const next = h("a", { href: "#/settings" }, t("接下来：把自己设为管理员，给它写个人设。", "Next: make yourself its admin, and give it a persona."));
    fill(first, h("p", {}, answered ? [finished, " ", next] : [ask, " ", playground]), latest && chatRow(latest));
  }

  await refresh();
  follow(signal, refresh);
  return h("div", "page slim", heading(t("三步开聊", "Three steps to a first chat")), h("ol", "steps", steps), await zoneCard());
};
