// Forms for the settings that the API lists.

/** @import { Field, Form } from "../types" */
import { CHOICES, PLUGIN_SETTINGS_ZH, SETTINGS } from "./labels.js";
import { send } from "../lib/api.js";
import { form, h, labelled, select, toast } from "../lib/dom.js";
import { t } from "../lib/language.js";

export const saved = () => toast(t("已保存，立即生效", "Saved, and in force"));

/** @param {{path: string[], value: unknown}[]} edits */
export const edit = (edits) => send("PATCH", "/settings", { edits }).then(saved);

/**
 * The ids in a text. Bare digits go as a number, which is how `liao.toml` writes them; the server judges the rest.
 * @param {string} text
 */
export const parseIds = (text) =>
  text.split(/[\s,，、]+/).flatMap((id) => (id ? [/^\d{1,15}$/.test(id) ? Number(id) : id] : []));

/**
 * A control for a field, and how to read it. An empty one reads as null, which goes back to the default.
 * @param {Field} field
 * @param {string[]} models
 * @returns {[HTMLElement, () => unknown]}
 */
function control({ path, schema, value }, models) {
  const choices = path.at(-1) === "actor_task_name" ? [...new Set([String(value), ...models])] : schema.enum;
  if (choices) {
    const menu = select(choices.map((choice) => [choice, CHOICES[choice] ?? choice]), String(value));
    return [menu, () => menu.value];
  }
  if (path.at(-1) === "native_multimodal") {
    const automatic = t("是，除非设置了描述图片的模型", "Yes, unless a model describes them");
    const menu = select([["null", automatic], ["true", t("是", "Yes")], ["false", t("否", "No")]], String(value ?? null));
    return [menu, () => JSON.parse(menu.value)];
  }
  if (schema.type === "boolean") {
    const box = h("input", { type: "checkbox", role: "switch", checked: Boolean(value) });
    return [box, () => box.checked];
  }
  if (Array.isArray(value) && schema.items?.type === "string") {
    const area = h("textarea", { rows: 2, value: value.join("\n") });
    // A phrase that is stored already stays whole.
    const items = (/** @type {string} */ line) => (value.includes(line) ? [line] : line.split(/\s*[,，、;；|｜]\s*/).filter(Boolean));
    return [area, () => (area.value.trim() ? area.value.trim().split(/\s*\n\s*/).flatMap(items) : null)];
  }
  const input = h("input", { value: Array.isArray(value) ? value.join(" ") : String(value ?? "") });
  const numeric = ["integer", "number"].includes(schema.type);
  if (numeric) Object.assign(input, { type: "number", step: schema.type === "number" ? "any" : "1" });
  if (schema.writeOnly) Object.assign(input, { type: "password", autocomplete: "new-password", placeholder: t("留空则不改", "Empty keeps it") });
  const parse = numeric ? Number : Array.isArray(value) ? parseIds : String;
  return [input, () => (input.value.trim() ? parse(input.value.trim()) : null)];
}

/**
 * A form that saves the fields that were changed. Its `unsaved` gives the edits that it would send.
 * @param {Field[]} fields
 * @param {string[]} [models]
 */
export function settingsForm(fields, models = []) {
  const entries = fields.map((field) => {
    const [element, read] = control(field, models);
    const key = field.path.slice(["chats", "plugins"].includes(field.path[0]) ? 2 : 1).join(".");
    const english = field.schema.description ?? "";
    const described = [key, t(PLUGIN_SETTINGS_ZH[field.path.slice(1).join(".")] ?? field.schema.description_zh ?? english, english)];
    const [label, help] = (field.path[0] !== "plugins" && (SETTINGS[`${field.path[0]}.${key}`] ?? SETTINGS[key])) || described;
    const row = Object.assign(labelled(label, element, help), { title: field.path.join(".") });
    return { path: field.path, row, read, before: JSON.stringify(read()) };
  });
  const changed = () => entries.filter(({ read, before }) => JSON.stringify(read()) !== before);
  const unsaved = () => changed().map(({ path, read }) => ({ path, value: read() }));
  const submit = async () => {
    const saving = changed();
    const edits = unsaved();
    await edit(edits);
    saving.forEach((entry, index) => (entry.before = JSON.stringify(edits[index].value)));
  };
  return Object.assign(form({ submit, className: "fields inline" }, entries.map(({ row }) => row)), { unsaved });
}
