// The settings that can be changed from the web.

/** @import { Form, Page, Providers } from "../types" */
import { get } from "../lib/api.js";
import { card, fill, h, heading, hint, tabs, warning } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { settingsForm } from "../parts/form.js";
import { personaForm } from "../parts/persona.js";
import { newProvider, providerForm } from "../parts/provider.js";

/** @type {() => Promise<Form>} */
const reload = () => get("/settings");

/**
 * @param {Form} settings
 * @param {string} name
 */
const table = (settings, name) => settingsForm(settings.fields.filter(({ path }) => path[0] === name), settings.models);

/** @type {Record<string, [string, (settings: Form, redraw: () => unknown) => Promise<Node[]>]>} */
const SECTIONS = {
  bot: [
    t("机器人", "Bot"),
    async (settings) => [
      card(t("身份", "Who it is"), table(settings, "bot")),
      card(
        t("人设", "Persona"),
        personaForm(settings, { path: "/persona", rows: 12, reset: t("用回内置人设", "Use the built-in one"), reload }),
      ),
    ],
  ],
  models: [
    t("模型", "Models"),
    async (settings, done) => {
      /** @type {Providers} */
      const known = await get("/providers");
      return [
        ...known.providers.map((provider) => card(provider.name, providerForm(provider, { stored: true, done }))),
        card(t("添加服务商", "Add a provider"), newProvider(known, done)),
        card(t("各项任务用哪个模型", "Which model does what"), table(settings, "tasks")),
      ];
    },
  ],
  chat: [t("行为", "Behaviour"), async (settings) => [card(t("所有会话的默认值", "For every chat"), table(settings, "chat"))]],
  limits: [t("限额", "Limits"), async (settings) => [card(t("额度与名单", "Budgets and lists"), table(settings, "limits"))]],
};

/** @type {Page} */
export default async ({ params }) => {
  const name = Object.hasOwn(SECTIONS, params[0]) ? params[0] : "bot";
  const body = h("div", "stack wide");
  async function draw() {
    const settings = await reload();
    const broken = t("liao.toml 有错，仍在使用上一份设置：", "liao.toml has a mistake, so the last good settings hold: ");
    fill(body, settings.problem && warning(broken + settings.problem), await SECTIONS[name][1](settings, draw));
  }
  await draw();
  const links = Object.entries(SECTIONS).map(([other, [label]]) => [`#/settings/${other}`, label]);
  const note = t(
    "修改会写进 liao.toml，注释不受影响。命令、路径和监听地址只能在文件里改。",
    "Changes go into liao.toml and keep its comments. Commands, paths and listeners can only be set in the file.",
  );
  return h("div", "page slim", heading(t("设置", "Settings"), tabs(links, `#/settings/${name}`)), body, hint(note));
};
