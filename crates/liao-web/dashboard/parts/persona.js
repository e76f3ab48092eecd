// The persona of the bot or of a chat: one from the library, an uploaded card, or a text.

/** @import { Form, PersonaChoice } from "../types" */
import { saved } from "./form.js";
import { send } from "../lib/api.js";
import { busy, button, fill, form, h, hint, labelled, toast } from "../lib/dom.js";
import { t } from "../lib/language.js";

const MOST_MEGABYTES = 20;

/** @typedef {{file: string, name: string, aliases: string, voice: string, text: string}} Values */

/** @type {(settings: Form) => Values} */
const valuesOf = (settings) => ({
  file: settings.persona_file ?? "",
  name: settings.persona_name ?? "",
  aliases: settings.persona_aliases.join(t("、", ", ")),
  voice: settings.persona_voice ?? "",
  text: settings.persona,
});

/** @type {(file: File) => Promise<string>} */
const base64 = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split("base64,")[1] ?? "");
    reader.onerror = () => reject(new Error(t("读不了这个文件", "This file cannot be read")));
    reader.readAsDataURL(file);
  });

/** @type {(file: File) => Promise<PersonaChoice>} */
async function upload(file) {
  if (file.size > MOST_MEGABYTES * 2 ** 20) {
    throw new Error(t(`这个文件超过了 ${MOST_MEGABYTES} MB`, `This file is larger than ${MOST_MEGABYTES} MB`));
  }
  return send("POST", "/personas", { name: [...file.name].slice(0, 200).join(""), data: await base64(file) });
}

/** @param {PersonaChoice} choice */
function summary({ name, aliases, tokens }) {
  const names = [name ?? [], aliases].flat().join(t("、", ", "));
  const called = names && t(`叫它：${names}。`, `It answers to: ${names}. `);
  return called + t(`每次请求约占 ${tokens} token。`, `About ${tokens} tokens in each request.`);
}

/**
 * @param {Form} settings
 * @param {{path: string, rows: number, reset: string, reload: () => Promise<Form>}} options
 */
export function personaForm(settings, { path, rows, reset, reload }) {
  const draftKey = `draft:${path}`;
  const menu = h("select");
  const name = h("input", { maxLength: 32, placeholder: t("留空则用机器人的名字", "If empty, the bot's") });
  const aliases = h("input", { placeholder: t("用顿号或逗号分开", "Separated by commas") });
  const voice = h("input", { maxLength: 200, spellcheck: false, placeholder: t("语音模型里的音色名，可留空", "A voice of the speech model; optional") });
  const text = h("textarea", { rows, ariaLabel: t("人设", "Persona") });
  const about = hint("");
  const cardNote = hint(
    t("来自角色卡。改写正文会另存为文字人设，不带世界书。", "From a card. If you change its text, that is saved without the lorebook."),
  );
  const names = [labelled(t("人设的名字", "Its name"), name), labelled(t("人设的别名", "Its other names"), aliases)];
  const editor = h("div", "fields", names, labelled(t("音色", "Its voice"), voice), text, cardNote);
  const unsaved = h("span", "tag", t("未保存", "Not saved"));

  /** @type {() => Values} */
  const typed = () => ({ file: menu.value, name: name.value, aliases: aliases.value, voice: voice.value, text: text.value });
  const changes = () => {
    const inForce = new Map(Object.entries(valuesOf(settings)));
    return Object.entries(typed()).filter(([key, value]) => value !== inForce.get(key));
  };
  const picked = () => settings.personas.find(({ file }) => file === menu.value && file !== settings.persona_file);

  function changed() {
    const choice = settings.personas.find(({ file }) => file === menu.value);
    about.textContent = choice ? summary(choice) : "";
    about.hidden = !choice;
    editor.hidden = Boolean(picked());
    text.required = !editor.hidden;
    unsaved.hidden = !changes().length;
    if (unsaved.hidden) sessionStorage.removeItem(draftKey);
    else sessionStorage.setItem(draftKey, JSON.stringify(Object.fromEntries(changes())));
  }

  /** @param {Partial<Values>} [draft] What differs from the persona in force. */
  function show(draft) {
    const values = { ...valuesOf(settings), ...draft };
    const option = (/** @type {PersonaChoice} */ { file, name: called }) =>
      h("option", { value: file, selected: file === values.file }, called ? `${called} (${file})` : file);
    fill(menu, h("option", { value: "" }, t("下面这段文字", "The text below")), settings.personas.map(option));
    name.value = values.name;
    aliases.value = values.aliases;
    voice.value = values.voice;
    text.value = values.text;
    cardNote.hidden = !settings.persona_is_card;
    undo.hidden = !settings.own_persona;
    changed();
  }

  /** @type {(route: string, body: object) => Promise<void>} */
  async function save(route, body) {
    await send("PUT", route, body);
    settings = await reload();
    show();
    saved();
  }

  async function submit() {
    const edited = changes().map(([key]) => key);
    if (!edited.length) {
      // A command may have changed the persona since the page was opened.
      settings = await reload();
      show();
      return toast(t("没有改动", "Nothing has changed"));
    }
    if (picked()) return save(`${path}/file`, { file: menu.value });
    const others = aliases.value.split(/[,，、;；]/).map((alias) => alias.trim()).filter(Boolean);
    const called = { name: name.value.trim() || null, aliases: others, voice: voice.value.trim() || null };
    if (!settings.persona_is_card || !menu.value || edited.includes("text")) return save(path, { text: text.value, ...called });
    /** @type {PersonaChoice} */
    const copy = await send("POST", "/personas/copies", { file: menu.value, ...called });
    return save(`${path}/file`, { file: copy.file });
  }

  const picker = h("input", { type: "file", accept: ".png,.json,.md,.txt", hidden: true });
  const add = button(t("上传角色卡", "Upload a card"), () => picker.click());
  picker.onchange = () =>
    busy(add, async () => {
      const [file] = picker.files ?? [];
      picker.value = "";
      if (!file) return;
      const added = await upload(file);
      const draft = { ...Object.fromEntries(changes()), file: added.file };
      settings = await reload();
      show(draft);
      toast(t(`已加入人设库：${added.file}。点“保存人设”启用。`, `Added to the library as ${added.file}. Save to use it.`));
    });

  const sure = t("不再使用现在的人设，继续吗？", "The present persona will no longer be used. Go on?");
  const undo = button(reset, () => confirm(sure) && save(path, { text: null }));
  const element = form(
    { label: t("保存人设", "Save persona"), submit, others: [add, undo, unsaved], className: "fields persona" },
    labelled(t("从人设库选择", "From the library"), menu),
    about,
    editor,
    picker,
  );
  element.oninput = changed;
  element.onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") show();
    // In the text, Enter alone starts a new line.
    if (event.key === "Enter" && (event.target === menu || event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      element.requestSubmit();
    }
  };
  show(JSON.parse(sessionStorage.getItem(draftKey) ?? "{}"));
  return element;
}
