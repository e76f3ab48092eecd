// The links between liao and the world, and how each is doing.

/** @import { Account, Downstream, Run, Status } from "../types" */
import { avatar, h, warning } from "../lib/dom.js";
import { t } from "../lib/language.js";

/**
 * @param {boolean | null} state
 * @param {string} yes
 * @param {string} no
 * @param {string} [unknown]
 */
const lamp = (state, yes, no, unknown = "") =>
  h("span", `chip ${state === null ? "" : state ? "good" : "bad"}`, state === null ? unknown : state ? yes : no);

/** @param {Account} account */
function accountRow({ id, nickname, platform, connected, elsewhere, online, can_send }) {
  const name = nickname ?? (platform || t("账号", "Account"));
  const away = t("在另一个节点上", "On another node");
  const link = lamp(elsewhere ? null : connected, t("已连接", "Connected"), t("连接已断开", "Disconnected"), away);
  // What the gateway said before it went away no longer holds.
  const further = connected && [
    lamp(online, t("已登录", "Logged in"), t("已掉线", "Logged out"), t("登录状态未知", "Login unknown")),
    lamp(can_send, t("能发消息", "Can send"), t("发不出消息", "Cannot send"), t("还没发过消息", "No send yet")),
  ];
  return h(
    "div",
    "row account",
    avatar(name, id),
    h("div", "grow", h("b", {}, name), h("small", {}, String(id))),
    h("div", "chips", link, further),
  );
}

/**
 * An account, and below it what keeps it from working.
 * @param {Account} account
 */
export const accountRows = (account) => [accountRow(account), ...(account.advice ? [warning(account.advice)] : [])];

/** @param {Downstream} bot */
function downstreamLamp({ state }) {
  const trouble = {
    unreachable: t("连不上", "Cannot be reached"),
    refused: t("被拒绝，请检查 token 和路径", "Refused; check the token and path"),
    stalled: t("没有响应", "Does not respond"),
  };
  if (state === "waiting") return lamp(null, "", "", t("等待网关", "Waits for the gateway"));
  return state === "connected" ? lamp(true, t("已连接", "Connected"), "") : lamp(false, "", trouble[state]);
}

/**
 * The models whose last call in these runs failed, each with the cause. A fallback that answers hides it from the chat.
 * @param {Run[]} runs Newest first.
 */
function failingModels(runs) {
  const steps = [...runs].reverse().flatMap((run) => run.steps);
  const last = new Map(steps.flatMap(([, step]) => ("model" in step ? [[step.model.model, step.model.error]] : [])));
  return [...last].flatMap(([name, error]) => (error ? [{ name, error }] : []));
}

/**
 * @param {Status} status
 * @param {Run[]} runs The latest runs.
 */
export function linkRows({ accounts, model, store_problem, store_damaged }, runs) {
  /** @type {(mark: string, name: string, detail: string, state: Node) => Node} */
  const row = (mark, name, detail, state) =>
    h("div", "row", avatar(mark, name), h("div", "grow", h("b", {}, name), h("small", { title: detail }, detail)), state);
  const noGateway = t("启动以来没有账号连上", "No account has connected since the start");
  const storeState = store_damaged ? t("已损坏", "Damaged") : t("不可用", "Down");
  return [
    ...accounts.flatMap((account) => [
      ...accountRows(account),
      ...account.downstream.map((bot) =>
        row("↳", bot.name, t(`${account.id} 的下游机器人`, `A bot behind ${account.id}`), downstreamLamp(bot)),
      ),
    ]),
    accounts.length === 0 && row("?", t("账号", "Account"), noGateway, lamp(false, "", t("未连接", "Not connected"))),
    row("✦", t("模型", "Model"), model ?? "—", lamp(Boolean(model), t("已设置", "Set"), t("未设置", "Not set"))),
    ...failingModels(runs).map(({ name, error }) =>
      row("!", name, error, lamp(false, "", t("上次调用失败", "Last call failed"))),
    ),
    store_problem && row("!", t("数据库", "Database"), store_problem, lamp(false, "", storeState)),
    store_damaged && store_problem && warning(store_problem),
  ];
}
