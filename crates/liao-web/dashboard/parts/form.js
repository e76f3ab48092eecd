// Forms for the settings that the API lists.

/** @import { Field, Form, Values } from "../types" */
import { send } from "../lib/api.js";
import { button, h, labelled, select, update } from "../lib/dom.js";
import { editor, saved, secret } from "../lib/editor.js";
import { narrow } from "../lib/format.js";
import { t } from "../lib/language.js";
import { CHOICES, PLUGIN_SETTINGS_ZH, SETTINGS } from "./labels.js";
import { modelOrder } from "./order.js";

/** @param {{path: string[], value: unknown}[]} edits */
export const edit = (edits) => send("PATCH", "/settings", { edits });

/**
 * The ids in a text. Bare digits go as a number, which is how `liao.toml` writes them; the server judges the rest.
 * @param {string} text
 */
export const parseIds = (text) =>
  narrow(text).split(/[\s,;、]+/).flatMap((id) => (id ? [/^\d{1,15}$/.test(id) ? Number(id) : id] : []));

/** @param {Field} field */
const nameOf = ({ path }) => path.join(".");
/** @param {Field} field */
const holdsWords = ({ schema }) => schema.items?.type === "string";
/** A switch that can also be left to liao. @param {Field} field */
const isThreeWay = ({ path }) => path.at(-1) === "native_multimodal";

/**
 * A field's value as its control holds it.
 * @param {Field} field
 */
function shown(field) {
  const { schema, value } = field;
  if (schema.type === "boolean" && !isThreeWay(field)) return Boolean(value);
  return Array.isArray(value) ? value.join(holdsWords(field) ? "\n" : " ") : String(value ?? "");
}

/**
 * The opposite of `shown`. Null goes back to the default.
 * @param {Field} field
 * @param {string | boolean} typed
 */
function parsed(field, typed) {
  if (typeof typed === "boolean") return typed;
  const { path, schema, value } = field;
  const text = typed.trim();
  // One chat may do without what all others have.
  if (!text && path[0] === "chats" && (Array.isArray(value) || path[2] === "welcome")) return Array.isArray(value) ? [] : "";
  if (!text) return null;
  if (path.at(-1) === "quiet_hours") return narrow(text).replace(/\s*[-~–—到至]+\s*/, "-");
  if (!Array.isArray(value)) return schema.type === "string" ? text : isThreeWay(field) ? text === "true" : Number(text);
  if (!holdsWords(field)) return parseIds(text);
  // A phrase that is stored already stays whole.
  const items = (/** @type {string} */ line) => (value.includes(line) ? [line] : line.split(/\s*[,，、;；|｜]\s*/).filter(Boolean));
  return text.split(/\s*\n\s*/).flatMap(items);
}

/** @param {Field} field */
function control(field) {
  const { path, schema, value } = field;
  const name = nameOf(field);
  if (schema.enum) return select(schema.enum.map((choice) => [choice, CHOICES[choice] ?? choice]), "", { name });
  if (path.at(-1) === "actor_task_name") return h("select", { name });
  if (isThreeWay(field)) {
    const automatic = t("是，除非设置了描述图片的模型", "Yes, unless a model describes them");
    return select([["", automatic], ["true", t("是", "Yes")], ["false", t("否", "No")]], "", { name });
  }
  if (schema.type === "boolean") return h("input", { name, type: "checkbox", role: "switch" });
  if (schema.writeOnly) return Object.assign(secret(name), { placeholder: t("留空则不改", "Empty keeps it") });
  if (Array.isArray(value)) return holdsWords(field) ? h("textarea", { name, rows: 2 }) : h("input", { name });
  if (schema.type === "string") return h("input", { name });
  const range = { min: String(schema.minimum ?? ""), max: String(schema.maximum ?? "") };
  return h("input", { name, type: "number", step: schema.type === "number" ? "any" : "1", ...range });
}

/**
 * A field's label and its line of help.
 * @param {Field} field
 */
function wording({ path, schema }) {
  const key = path.slice(["chats", "plugins"].includes(path[0]) ? 2 : 1).join(".");
  const known = path[0] !== "plugins" && (SETTINGS[`${path[0]}.${key}`] ?? SETTINGS[key]);
  const described = t(PLUGIN_SETTINGS_ZH[path.slice(1).join(".")] ?? schema.description_zh ?? "", "") || schema.description;
  return known || (described ? [described, key] : [key]);
}

/**
 * @param {Field} field
 * @param {() => Promise<unknown>} putBack
 */
function settingRow(field, putBack) {
  const name = nameOf(field);
  const [label, help] = wording(field);
  const order = field.path[0] === "tasks" && modelOrder(name, label, help);
  const input = control(field);
  const reset = button(t("恢复默认", "Use the default"), putBack, { className: "quiet" });
  const own = h("div", "own", h("span", "tag", t("单独设置", "This chat's own")), reset);

  /** @type {(now: Field, value: string, settings: Form) => void} */
  function arrange(now, value, { models }) {
    own.hidden = !now.own;
    // A model's name has a slash, and a task's has none.
    if (order) order.show(value, models.filter((model) => model.includes("/")));
    if (now.path.at(-1) !== "actor_task_name") return;
    const choices = [...new Set(["actor", ...models, value])];
    update(input, choices.map((choice) => h("option", { value: choice }, CHOICES[choice] ?? choice)));
  }
  return { element: h("div", { className: "setting", title: name }, order ? order.element : labelled(label, input, help), own), arrange };
}

/**
 * A form for some of the settings. Its `show` takes them anew, and its `edits` are those that it would send.
 * @param {Form} settings
 * @param {(field: Field) => boolean} includes
 * @param {() => Promise<unknown>} refresh
 */
export function settingsForm(settings, includes, refresh) {
  const fields = () => settings.fields.filter(includes);
  const putBack = async (/** @type {Field} */ field) => {
    await edit([{ path: field.path, value: null }]);
    form.drop([nameOf(field)]);
    await refresh();
    saved();
  };
  const rows = new Map(fields().map((field) => [nameOf(field), settingRow(field, () => putBack(field))]));
  const editsOf = (/** @type {Values} */ changes) =>
    fields().filter((field) => nameOf(field) in changes).map((field) => ({ path: field.path, value: parsed(field, changes[nameOf(field)]) }));
  const form = editor(
    {
      id: `settings:${nameOf(fields()[0])}`,
      refresh,
      save: (changes) => edit(editsOf(changes)),
      arrange: (values) => fields().forEach((field) => rows.get(nameOf(field))?.arrange(field, String(values[nameOf(field)]), settings)),
      className: "fields inline",
    },
    [...rows.values()].map((row) => row.element),
  );

  /** @param {Form} now */
  function show(now) {
    settings = now;
    form.show(Object.fromEntries(fields().map((field) => [nameOf(field), shown(field)])));
  }
  show(settings);
  return { element: form.element, show, edits: () => editsOf(form.changes()) };
}
