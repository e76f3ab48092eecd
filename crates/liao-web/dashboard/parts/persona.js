// The persona of the bot or of a chat: one from the library, an uploaded card, or a text.

/** @import { Form, PersonaChoice, Values } from "../types" */
import { send } from "../lib/api.js";
import { busy, button, h, hint, labelled, toast, update } from "../lib/dom.js";
import { editor, saved } from "../lib/editor.js";
import { t } from "../lib/language.js";

const MOST_MEGABYTES = 20;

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
 * @param {{path: string, rows: number, reset: string, refresh: () => Promise<unknown>}} options
 */
export function personaForm(settings, { path, rows, reset, refresh }) {
  const menu = h("select", { name: "file" });
  const text = h("textarea", { name: "text", rows, ariaLabel: t("人设", "Persona") });
  const about = hint("");
  const cardNote = hint(
    t("来自角色卡。改写正文会另存为文字人设，不带世界书。", "From a card. If you change its text, that is saved without the lorebook."),
  );
  const voiceHelp = t("语音模型里的音色名，可留空", "A voice of the speech model; optional");
  const written = h(
    "div",
    "fields",
    labelled(t("人设的名字", "Its name"), h("input", { name: "name", maxLength: 32, placeholder: t("留空则用机器人的名字", "If empty, the bot's") })),
    labelled(t("人设的别名", "Its other names"), h("input", { name: "aliases", placeholder: t("用顿号或逗号分开", "Separated by commas") })),
    labelled(t("音色", "Its voice"), h("input", { name: "voice", maxLength: 200, spellcheck: false, placeholder: voiceHelp })),
    text,
    cardNote,
  );

  /** Whether another persona of the library is chosen. @param {Values} values */
  const isPicked = ({ file }) => file !== settings.persona_file && settings.personas.some((choice) => choice.file === file);

  /** @param {Values} values */
  function arrange(values) {
    const option = (/** @type {PersonaChoice} */ { file, name }) => h("option", { value: file }, name ? `${name} (${file})` : file);
    update(menu, [h("option", { value: "" }, t("下面这段文字", "The text below")), ...settings.personas.map(option)]);
    const choice = settings.personas.find(({ file }) => file === values.file);
    about.textContent = choice ? summary(choice) : "";
    about.hidden = !choice;
    written.hidden = isPicked(values);
    text.required = !written.hidden;
    cardNote.hidden = !settings.persona_is_card;
    undo.hidden = !settings.own_persona;
  }

  /** @type {(changes: Values, values: Values) => Promise<unknown>} */
  async function save(changes, values) {
    const { file } = values;
    if (isPicked(values)) return send("PUT", `${path}/file`, { file });
    const aliases = String(values.aliases).split(/[,，、;；]/).map((alias) => alias.trim()).filter(Boolean);
    const called = { name: String(values.name).trim() || null, aliases, voice: String(values.voice).trim() || null };
    if (!settings.persona_is_card || !file || "text" in changes) return send("PUT", path, { text: values.text, ...called });
    /** @type {PersonaChoice} */
    const copy = await send("POST", "/personas/copies", { file, ...called });
    return send("PUT", `${path}/file`, { file: copy.file });
  }

  const picker = h("input", { type: "file", accept: ".png,.json,.md,.txt", hidden: true });
  const add = button(t("上传角色卡", "Upload a card"), () => picker.click());
  picker.onchange = () =>
    busy(add, async () => {
      const [file] = picker.files ?? [];
      picker.value = "";
      if (!file) return;
      const added = await upload(file);
      await refresh();
      form.type({ file: added.file });
      toast(t(`已加入人设库：${added.file}。点“保存人设”启用。`, `Added to the library as ${added.file}. Save to use it.`));
    });

  const undo = button(reset, async () => {
    if (!confirm(t("不再使用现在的人设，继续吗？", "The present persona will no longer be used. Go on?"))) return;
    await send("PUT", path, { text: null });
    await refresh();
    saved();
  });
  const form = editor(
    { id: path, refresh, save, arrange, label: t("保存人设", "Save persona"), others: [add, undo], className: "fields persona" },
    labelled(t("从人设库选择", "From the library"), menu),
    about,
    written,
    picker,
  );

  /** @param {Form} now */
  function show(now) {
    settings = now;
    form.show(valuesOf(now));
  }
  show(settings);
  return { element: form.element, show };
}
