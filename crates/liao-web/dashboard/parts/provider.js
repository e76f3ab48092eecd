// The form for a provider and its models.

/** @import { Model, Provider, Providers } from "../types" */
import { send } from "../lib/api.js";
import { button, fill, form, h, labelled, messageOf, select, toast, warning } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { saved } from "./form.js";

const PROTOCOLS = ["openai-completions", "openai-responses", "anthropic-messages"];
const PRICES = /** @type {const} */ ([
  ["input", t("输入", "Input")],
  ["cached", t("缓存输入", "Cached input")],
  ["output", t("输出", "Output")],
  ["picture", t("画图：每张", "Drawing: a picture")],
  ["characters", t("语音：每百万字", "Speech: a million characters")],
]);
/** @type {Provider} */
const CUSTOM = { name: "custom", protocol: PROTOCOLS[0], base_url: "", models: [] };

/** @param {Model} model */
function modelEditor(model) {
  /** @type {(value: number | null | undefined, step: string) => HTMLInputElement} */
  const number = (value, step) => h("input", { type: "number", min: "0", step, value: String(value ?? "") });
  const name = h("input", { value: model.name, spellcheck: false, placeholder: t("留空即删除", "Empty removes it") });
  const sizes = [model.context_window, model.max_tokens].map((size) => number(size, "1"));
  const prices = PRICES.map(([key]) => number(model.price?.[key], "any"));
  const saw = model.inputs?.includes("image") ?? false;
  const sees = h("input", { type: "checkbox", role: "switch", checked: saw });
  const element = h(
    "fieldset",
    "model",
    labelled(t("模型名", "Model name"), name),
    h(
      "details",
      {},
      h("summary", {}, t("价格（每百万 token）与上下文", "Prices for a million tokens, and context")),
      h(
        "div",
        "grid",
        PRICES.map(([, text], n) => labelled(text, prices[n])),
        [t("上下文长度", "Context window"), t("最长输出", "Longest output")].map((text, n) => labelled(text, sizes[n])),
        labelled(t("能看图", "Takes pictures"), sees),
      ),
    ),
  );
  /** @returns {Model} */
  const read = () => {
    const [context_window, max_tokens, input, cached, output, picture, characters] = [...sizes, ...prices].map((field) =>
      field.value ? field.valueAsNumber : undefined,
    );
    const priced = prices.some((field) => field.value);
    const others = (model.inputs?.length ? model.inputs : ["text"]).filter((kind) => kind !== "image");
    const price = priced ? { input: input ?? 0, cached, output: output ?? 0, picture, characters } : undefined;
    const inputs = sees.checked === saw ? model.inputs : [...others, ...(sees.checked ? ["image"] : [])];
    return { name: name.value.trim(), context_window, max_tokens, price, inputs };
  };
  return { element, read };
}

/**
 * @param {Provider} provider A stored provider, or a preset.
 * @param {{stored: boolean, taken?: string[], done: () => unknown}} options
 */
export function providerForm(provider, { stored, taken = [], done }) {
  const name = h("input", { value: provider.name, required: true, disabled: stored });
  const protocol = select(PROTOCOLS.map((protocol) => [protocol]), provider.protocol);
  const address = h("input", { type: "url", value: provider.base_url, required: true, placeholder: "https://…/v1" });
  const placeholder = provider.has_key ? t("已保存，不会显示", "Stored, and never shown") : "";
  const key = h("input", { type: "password", autocomplete: "new-password", placeholder });
  const editors = (provider.models.length ? provider.models : [{ name: "" }]).map(modelEditor);
  const models = h("div", "stack", editors.map((editor) => editor.element));
  const problem = Object.assign(warning(""), { hidden: true });

  const draft = () => {
    const moved = address.value !== provider.base_url || protocol.value !== provider.protocol;
    if (moved && provider.has_key && !key.value) {
      throw new Error(t("换了地址或协议，请重新输入密钥。", "A new address or protocol needs the key again."));
    }
    if (taken.includes(name.value.trim())) throw new Error(t("已经有同名的服务商。", "A provider has that name already."));
    const connection = { protocol: protocol.value, base_url: address.value, api_key: key.value.trim() };
    const named = editors.map((editor) => editor.read()).filter((model) => model.name);
    return { name: name.value.trim(), connection: !stored || moved || key.value ? connection : null, models: named };
  };
  /** @param {...string} paths Where the draft goes, one after the other. */
  const post = async (...paths) => {
    problem.hidden = true;
    try {
      for (const path of paths) await send("POST", path, draft());
    } catch (error) {
      return void Object.assign(problem, { hidden: false, textContent: messageOf(error) });
    }
    if (!paths.includes("/providers")) return toast(t("模型回答了", "The model answered"));
    saved();
    await done();
  };
  const addModel = () => {
    const editor = modelEditor({ name: "" });
    editors.push(editor);
    models.append(editor.element);
  };
  const remove = () =>
    confirm(t("删除这个服务商和它的密钥？", "Remove this provider and its key?")) &&
    send("DELETE", `/providers/${encodeURIComponent(provider.name)}`).then(done);
  const another = button(t("添加模型", "Add a model"), addModel);
  // The test is a chat request until a task names the model, which a task can do only once it is saved.
  const untested = button(t("直接保存", "Save untested"), () => post("/providers"));
  const actions = stored
    ? {
        submit: () => post("/providers"),
        others: [button(t("测试", "Test"), () => post("/provider-tests")), another, button(t("删除", "Remove"), remove)],
      }
    : {
        label: t("测试并保存", "Test and save"),
        submit: () => post("/provider-tests", "/providers"),
        others: [untested, another],
      };
  return form(
    actions,
    h("div", "grid", labelled(t("名称", "Name"), name), labelled(t("协议", "Protocol"), protocol)),
    labelled(t("地址", "Address"), address),
    labelled(t("密钥", "API key"), key),
    models,
    problem,
  );
}

/**
 * A choice of presets, and below it the form for the chosen one.
 * @param {Providers} known
 * @param {() => unknown} done
 */
export function newProvider({ presets, providers }, done) {
  const body = h("div");
  const taken = providers.map((provider) => provider.name);
  const choices = [...presets, { ...CUSTOM, title: t("其他", "Other") }].map((preset) => {
    const choose = () => {
      for (const other of choices) other.ariaPressed = String(other === choice);
      fill(body, providerForm(preset, { stored: false, taken, done }));
      [...body.querySelectorAll("input")].find((input) => !input.value)?.focus();
    };
    const choice = button(preset.title, choose, { ariaPressed: "false" });
    return choice;
  });
  return h("div", "stack", h("div", "choices", choices), body);
}
