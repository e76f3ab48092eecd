// Plugins, and who may use their tools and commands.

/** @import { Field, Form, Page, Permission, Plugin } from "../types" */
import { get } from "../lib/api.js";
import { busy, card, fill, h, heading, hint, select, tabs, warning } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { edit, parseIds, settingsForm } from "../parts/form.js";
import { PLUGINS } from "../parts/labels.js";

const LEVELS = [
  ["anyone", t("所有人", "Anyone")],
  ["admin", t("管理员", "Admins")],
  ["white_list", t("白名单", "Listed people")],
  ["passerby", t("管理员以外", "All but admins")],
  ["nobody", t("禁用", "Nobody")],
];

/**
 * @param {string} name
 * @param {Plugin | undefined} plugin
 * @param {Field[]} fields
 * @param {() => Promise<unknown>} redraw
 */
function pluginCard(name, plugin, fields, redraw) {
  const enable = fields.find(({ path }) => path[2] === "enable");
  const options = fields.filter((field) => field !== enable);
  const box = h("input", { type: "checkbox", role: "switch", ariaLabel: name, checked: Boolean(enable?.value) });
  if (enable) box.onchange = () => busy(box, () => edit([{ path: enable.path, value: box.checked }]).finally(redraw));
  const state = h("span", `chip ${plugin?.loaded ? "good" : ""}`, plugin?.loaded ? t("运行中", "On") : t("未运行", "Off"));
  const parts = (plugin?.components ?? []).map((signature) => h("code", {}, signature.slice(name.length + 1)));
  return card(
    [name, enable ? box : state],
    PLUGINS[name] && hint(PLUGINS[name]),
    plugin?.problem && warning(plugin.problem),
    parts.length > 0 &&
      h("details", {}, h("summary", {}, t(`组件 ${parts.length}`, `Components: ${parts.length}`)), h("div", "chips", parts)),
    options.length > 0 && h("details", {}, h("summary", {}, t("设置", "Settings")), settingsForm(options)),
  );
}

/** @param {() => Promise<unknown>} redraw */
async function plugins(redraw) {
  /** @type {[Plugin[], Form]} */
  const [running, { fields }] = await Promise.all([get("/plugins"), get("/settings")]);
  const own = fields.filter(({ path }) => path[0] === "plugins");
  const names = new Set([...own.map(({ path }) => path[1]), "system_tools", ...running.map((plugin) => plugin.name)]);
  const cards = [...names].map((name) => {
    const status = running.find((plugin) => plugin.name === name);
    return pluginCard(name, status, own.filter(({ path }) => path[1] === name), redraw);
  });
  return h("div", "tiles", cards);
}

/**
 * @param {Permission} permission
 * @param {() => Promise<unknown>} redraw
 */
function permissionRow({ name, plugin, description, rule, editable }, redraw) {
  const level = select(LEVELS, rule?.level ?? "nobody", { ariaLabel: name });
  const alone = h("input", { type: "checkbox", role: "switch", checked: rule?.private_only ?? false });
  const ids = h("input", { value: rule?.white_list?.join(" ") ?? "", placeholder: t("用户 ID", "People's ids") });
  ids.hidden = level.value !== "white_list";
  const only = h("label", "check", alone, t("仅私聊", "In private"));
  const controls = h("fieldset", { className: "rule", disabled: !editable }, ids, level, only);
  controls.onchange = () => {
    const value = { level: level.value, private_only: alone.checked };
    const listed = level.value === "white_list" ? { white_list: parseIds(ids.value) } : {};
    busy(controls, () => edit([{ path: ["permissions", name], value: { ...value, ...listed } }]).finally(redraw));
  };
  const about = h("small", { title: description }, !editable && t("（只能在 liao.toml 里改）", "(set in liao.toml only) "), description);
  return h("div", "row", h("div", "grow", h("b", {}, name, h("span", "tag", plugin)), about), controls);
}

/** @param {() => Promise<unknown>} redraw */
async function permissions(redraw) {
  /** @type {Permission[]} */
  const all = await get("/permissions");
  const group = (/** @type {boolean} */ commands) =>
    h("div", "rows", all.filter(({ name }) => name.startsWith("/") === commands).map((it) => permissionRow(it, redraw)));
  return h("div", "stack wide", card(t("工具", "Tools"), group(false)), card(t("命令", "Commands"), group(true)));
}

/** @type {Page} */
export default async ({ params }) => {
  const tools = params[0] === "tools";
  const body = h("div");
  /** @type {() => Promise<unknown>} */
  const draw = async () => fill(body, await (tools ? permissions : plugins)(draw));
  await draw();
  const links = [
    ["#/plugins", t("插件", "Plugins")],
    ["#/plugins/tools", t("工具与权限", "Tools and permissions")],
  ];
  return h("div", "page", heading(t("插件", "Plugins"), tabs(links, links[Number(tools)][0])), body);
};
