// The settings that can be changed from the web.

/** @import { Budget, Form, Page, Provider, Providers, Status } from "../types" */
import { follow, get } from "../lib/api.js";
import { budgetMeters } from "../lib/chart.js";
import { card, h, heading, hint, keyed, tabs, update } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { settingsForm } from "../parts/form.js";
import { personaForm } from "../parts/persona.js";
import { settingsProblems } from "../parts/problems.js";
import { newProvider, providerForm } from "../parts/provider.js";

/** @typedef {{settings: Form, known: Providers, budget: Budget}} State */
/** @typedef {{element: Node, show: (state: State) => void}} Part */

/** @returns {Promise<State>} */
async function read() {
  /** @type {[Form, Providers, Budget, Status]} */
  const [settings, known, budget, { model }] = await Promise.all([get("/settings"), get("/providers"), get("/budget"), get("/status")]);
  // While no model is named to talk the first one does, and a fallback must come after that.
  const actor = settings.fields.find(({ path }) => path.join(".") === "tasks.actor");
  if (actor && model && !String(actor.value)) actor.value = [model];
  return { settings, known, budget };
}

/** @type {(title: string, form: {element: Node, show: (settings: Form) => void}) => Part} */
const formCard = (title, form) => ({ element: card(title, form.element), show: ({ settings }) => form.show(settings) });

/** @type {(title: string, name: string, state: State, refresh: () => Promise<unknown>) => Part} */
const table = (title, name, { settings }, refresh) => formCard(title, settingsForm(settings, ({ path }) => path[0] === name, refresh));

/** @type {(state: State, refresh: () => Promise<unknown>) => Part} */
function providers({ known }, refresh) {
  const stored = h("div", "stack wide");
  const showStored = keyed(stored, (/** @type {Provider} */ { name }) => name, (provider) => {
    const form = providerForm(provider, { refresh });
    return { element: card(provider.name, form.element), show: form.show };
  });
  const element = h("div", "stack wide", stored, card(t("添加服务商", "Add a provider"), newProvider(() => known, refresh)));
  return { element, show: (state) => showStored((known = state.known).providers) };
}

/** @returns {Part} */
function spending() {
  const body = h("div", "stack");
  return { element: card(t("今日额度", "Today's budget"), body), show: ({ budget }) => update(body, budgetMeters(budget)) };
}

/** @type {Record<string, [string, (state: State, refresh: () => Promise<unknown>) => Part[]]>} */
const SECTIONS = {
  bot: [
    t("机器人", "Bot"),
    (state, refresh) => [
      table(t("身份", "Who it is"), "bot", state, refresh),
      formCard(t("人设", "Persona"), personaForm(state.settings, { path: "/persona", rows: 12, reset: t("用回内置人设", "Use the built-in one"), refresh })),
    ],
  ],
  models: [
    t("模型", "Models"),
    (state, refresh) => [providers(state, refresh), table(t("各项任务用哪个模型", "Which model does what"), "tasks", state, refresh)],
  ],
  chat: [t("行为", "Behaviour"), (state, refresh) => [table(t("所有会话的默认值", "For every chat"), "chat", state, refresh)]],
  limits: [t("限额", "Limits"), (state, refresh) => [spending(), table(t("额度与名单", "Budgets and lists"), "limits", state, refresh)]],
};

/** @type {Page} */
export default async ({ params, signal }) => {
  const name = Object.hasOwn(SECTIONS, params[0]) ? params[0] : "bot";
  const problems = settingsProblems();
  const readAll = async () => (await Promise.all([read(), problems.refresh()]))[0];
  const show = (/** @type {State} */ state) => parts.forEach((part) => part.show(state));
  const refresh = () => readAll().then(show);
  const first = await readAll();
  /** @type {Part[]} */
  const parts = SECTIONS[name][1](first, refresh);
  show(first);
  follow(signal, refresh);

  const links = Object.entries(SECTIONS).map(([other, [label]]) => [`#/settings/${other}`, label]);
  links.push(["#/setup", t("平台", "Platforms")]);
  const note = t(
    "修改会写进 liao.toml，注释不受影响。命令、路径和监听地址只能在文件里改。",
    "Changes go into liao.toml and keep its comments. Commands, paths and listeners can only be set in the file.",
  );
  const title = heading(t("设置", "Settings"), tabs(links, `#/settings/${name}`));
  return h("div", "page slim settings", title, problems.element, parts.map(({ element }) => element), hint(note));
};
