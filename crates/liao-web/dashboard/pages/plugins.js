// Plugins and MCP servers, and who may use their tools and commands.

/** @import { Form, McpServer, Page, Permission, Plugin, Values } from "../types" */
import { WATCH_MS, find, follow, get } from "../lib/api.js";
import { card, h, heading, hint, keyed, select, tabs, update, warning } from "../lib/dom.js";
import { editor, toggle } from "../lib/editor.js";
import { t } from "../lib/language.js";
import { edit, parseIds, settingsForm } from "../parts/form.js";
import { PLUGINS, TOOLS_ZH } from "../parts/labels.js";
import { settingsProblems } from "../parts/problems.js";

const LEVELS = [
  ["anyone", t("所有人", "Anyone")],
  ["admin", t("管理员", "Admins")],
  ["white_list", t("白名单", "Listed people")],
  ["passerby", t("管理员以外", "All but admins")],
  ["nobody", t("禁用", "Nobody")],
];

/** @typedef {{name: string, status?: Plugin, settings: Form}} Installed */

/**
 * A tone, and a word for how a plugin is doing.
 * @param {Installed} plugin
 */
function stateOf({ name, status, settings }) {
  if (status?.problem) return ["bad", status.loaded ? t("有故障", "Faulty") : t("没能加载", "Not loaded")];
  if (status?.loaded) return ["good", t("运行中", "On")];
  return settings.plugins[name] ? ["warn", t("未运行", "Not running")] : ["", t("已关闭", "Off")];
}

/** @type {(name: string, settings: Form) => Form["fields"]} */
const fieldsOf = (name, settings) => settings.fields.filter(({ path }) => path[0] === "plugins" && path[1] === name);

/**
 * @param {Installed} plugin
 * @param {() => Promise<unknown>} refresh
 */
function pluginCard({ name, settings }, refresh) {
  const isOption = (/** @type {Form["fields"][number]} */ { path }) => path[0] === "plugins" && path[1] === name && path[2] !== "enable";
  const form = settings.fields.some(isOption) && settingsForm(settings, isOption, refresh);
  const options = form && h("details", { open: form.edits().length > 0 }, h("summary", {}, t("设置", "Settings")), form.element);
  const box = toggle(name, (value) => edit([{ path: ["plugins", name, "enable"], value }]).then(refresh));
  const switcher = h("label", "check", box);
  const state = h("span");
  const problem = warning("");
  const count = h("summary");
  const parts = h("div", "chips");
  const components = h("details", {}, count, parts);
  const inFile = hint(t(`要开启，请修改 liao.toml 的 [plugins.${name}]。`, `To switch it on, change [plugins.${name}] in liao.toml.`));

  /** @param {Installed} now */
  function show(now) {
    const [tone, word] = stateOf(now);
    const enable = fieldsOf(name, now.settings).find(({ path }) => path[2] === "enable");
    const signatures = now.status?.components ?? [];
    Object.assign(state, { className: `chip ${tone}`, textContent: word });
    update(problem, [new Text(now.status?.problem ?? "")]);
    problem.hidden = !now.status?.problem;
    switcher.hidden = !enable;
    box.checked = Boolean(enable?.value);
    inFile.hidden = Boolean(enable || tone);
    count.textContent = t(`组件 ${signatures.length}`, `Components: ${signatures.length}`);
    update(parts, signatures.map((signature) => h("code", {}, signature.slice(name.length + 1))));
    components.hidden = !signatures.length;
    if (form) form.show(now.settings);
  }
  const element = card([h("span", "grow", name), state, switcher], PLUGINS[name] && hint(PLUGINS[name]), problem, inFile, components, options);
  return { element, show };
}

/** @param {McpServer} server */
function serverRow({ name, starting, tools, problem }) {
  const [tone, word] = problem ? ["bad", t("有故障", "Faulty")] : starting ? ["busy", t("正在连接", "Connecting")] : ["good", t("已连接", "Connected")];
  const offered = tools.length ? tools.join(t("、", ", ")) : t("没有工具", "No tools");
  return h("div", "row", h("div", "grow wrap", h("b", {}, name), h("small", problem ? "failed" : "", problem ?? offered)), h("span", `chip ${tone}`, word));
}

function pluginsTab() {
  const problems = settingsProblems();
  const serverRows = h("div", "rows");
  const servers = card([t("MCP 服务器", "MCP servers"), h("a", { href: "#/plugins/tools" }, t("谁能用它们的工具", "Who may use their tools"))], serverRows);
  const tiles = h("div", "tiles");
  // A card is made anew when a plugin gains or loses a setting.
  const keyOf = (/** @type {Installed} */ { name, settings }) => [name, fieldsOf(name, settings).map(({ path }) => path[2])].join();
  const showCards = keyed(tiles, keyOf, (plugin) => pluginCard(plugin, refresh));

  async function refresh() {
    /** @type {[Plugin[], Form, McpServer[] | null, void]} */
    const [running, settings, mcp] = await Promise.all([
      get("/plugins"),
      get("/settings"),
      find("/plugins/mcp/servers", { language: t("zh", "en") }),
      problems.refresh(),
    ]);
    const names = new Set([...Object.keys(settings.plugins), ...running.map((plugin) => plugin.name)]);
    // Those that the operator installed come first.
    const ordered = [...names].sort((left, right) => Number(left in PLUGINS) - Number(right in PLUGINS));
    showCards(ordered.map((name) => ({ name, status: running.find((plugin) => plugin.name === name), settings })));
    servers.hidden = !mcp;
    update(serverRows, (mcp ?? []).map(serverRow));
  }
  return { elements: [problems.element, servers, tiles], refresh };
}

/**
 * @param {Permission} permission
 * @param {() => Promise<unknown>} refresh
 */
function permissionRow({ name, plugin, description }, refresh) {
  const ids = h("input", { name: "ids", placeholder: t("用户 ID", "People's ids"), ariaLabel: t("用户 ID", "People's ids") });
  const alone = h("label", "check", h("input", { name: "alone", type: "checkbox", role: "switch" }), t("仅私聊", "In private"));
  const controls = h("fieldset", "rule", ids, select(LEVELS, "", { name: "level", ariaLabel: name }), alone);
  const inFile = h("small", {}, t("只能在 liao.toml 里改", "Set in liao.toml only"));
  const about = t(TOOLS_ZH[name] ?? description, description);

  /** @type {(changes: Values, values: Values) => Promise<unknown>} */
  const save = (_, { level, alone: private_only, ids: people }) => {
    const listed = level === "white_list" ? { white_list: parseIds(String(people)) } : {};
    return edit([{ path: ["permissions", name], value: { level, private_only, ...listed } }]);
  };
  const form = editor(
    { id: `permission:${name}`, refresh, save, arrange: ({ level }) => (ids.hidden = level !== "white_list"), className: "fields compact permission" },
    h("div", "row", h("div", "grow", h("b", {}, name, h("span", "tag", plugin)), h("small", { title: about }, about), inFile), controls),
  );

  /** @param {Permission} now */
  function show({ rule, editable }) {
    controls.disabled = !editable;
    inFile.hidden = editable;
    form.show({ level: rule?.level ?? "nobody", alone: rule?.private_only ?? false, ids: rule?.white_list?.join(" ") ?? "" });
  }
  return { element: form.element, show };
}

function permissionsTab() {
  const lists = [h("div", "rows"), h("div", "rows")];
  const [showTools, showCommands] = lists.map((list) =>
    keyed(list, (/** @type {Permission} */ { name }) => name, (permission) => permissionRow(permission, refresh)),
  );
  async function refresh() {
    /** @type {Permission[]} */
    const all = await get("/permissions");
    showTools(all.filter(({ name }) => !name.startsWith("/")));
    showCommands(all.filter(({ name }) => name.startsWith("/")));
  }
  return { elements: [card(t("工具", "Tools"), lists[0]), card(t("命令", "Commands"), lists[1])], refresh };
}

/** @type {Page} */
export default async ({ params, signal }) => {
  const tools = params[0] === "tools";
  const { elements, refresh } = tools ? permissionsTab() : pluginsTab();
  await refresh();
  follow(signal, refresh, { everyMs: WATCH_MS });
  const links = [
    ["#/plugins", t("插件", "Plugins")],
    ["#/plugins/tools", t("工具与权限", "Tools and permissions")],
  ];
  return h("div", "page", heading(t("插件", "Plugins"), tabs(links, links[Number(tools)][0])), elements);
};
