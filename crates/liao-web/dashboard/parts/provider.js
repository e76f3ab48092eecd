// The form for a provider and its models.

/** @import { Model, Provider, Providers, Values } from "../types" */
import { send } from "../lib/api.js";
import { button, fill, h, hint, keyed, labelled, messageOf, select } from "../lib/dom.js";
import { editor, secret } from "../lib/editor.js";
import { t } from "../lib/language.js";

const PROTOCOLS = ["openai-completions", "openai-responses", "anthropic-messages"];
const PRICES = /** @type {const} */ ([
  ["input", t("输入", "Input")],
  ["cached", t("缓存输入", "Cached input")],
  ["output", t("输出", "Output")],
  ["picture", t("画图：每张", "Drawing: a picture")],
  ["characters", t("语音：每百万字", "Speech: a million characters")],
]);
/** Each with its least value. A lower one was most likely meant in thousands. */
const SIZES = /** @type {const} */ ([
  ["context_window", t("上下文长度", "Context window"), 2048],
  ["max_tokens", t("最长输出", "Longest output"), 256],
]);
/** @type {Provider} */
const CUSTOM = { name: "custom", protocol: PROTOCOLS[0], base_url: "", models: [{ name: "" }] };

// A model's controls are named `input:ROW` and so on. The row is `=NAME` for a stored model, and `+NUMBER` for a new one.

/** @param {Values} values */
const rowsOf = (values) => Object.keys(values).flatMap((name) => (name.startsWith("name:") ? [name.slice(5)] : []));

/** @type {(provider: Provider) => Values} */
function valuesOf({ name, protocol, base_url, models }) {
  const ofModel = (/** @type {Model} */ model) =>
    [
      ["name", model.name],
      ["sees", model.inputs?.includes("image") ?? false],
      ...SIZES.map(([key]) => [key, String(model[key] ?? "")]),
      ...PRICES.map(([key]) => [key, String(model.price?.[key] ?? "")]),
    ].map(([key, value]) => [`${key}:=${model.name}`, value]);
  return { name, protocol, base_url, key: "", ...Object.fromEntries(models.flatMap(ofModel)) };
}

/**
 * @param {Values} values
 * @param {string} row
 * @param {Model} [stored]
 * @returns {Model}
 */
function modelOf(values, row, stored) {
  const number = (/** @type {string} */ key) => (values[`${key}:${row}`] ? Number(values[`${key}:${row}`]) : undefined);
  const [input, cached, output, picture, characters] = PRICES.map(([key]) => number(key));
  const isPriced = PRICES.some(([key]) => number(key) !== undefined);
  const sees = Boolean(values[`sees:${row}`]);
  const others = (stored?.inputs?.length ? stored.inputs : ["text"]).filter((kind) => kind !== "image");
  return {
    name: String(values[`name:${row}`]).trim(),
    context_window: number("context_window"),
    max_tokens: number("max_tokens"),
    price: isPriced ? { input: input ?? 0, cached, output: output ?? 0, picture, characters } : undefined,
    inputs: sees === (stored?.inputs?.includes("image") ?? false) ? stored?.inputs : [...others, ...(sees ? ["image"] : [])],
  };
}

/** @param {string} row */
function modelRow(row) {
  const named = (/** @type {string} */ key) => `${key}:${row}`;
  const inTokens = t("单位是 token，128K 写作 128000", "in tokens, so 128K is 128000");
  const element = h(
    "fieldset",
    "model",
    labelled(t("模型名", "Model name"), h("input", { name: named("name"), spellcheck: false, placeholder: t("留空即删除", "Empty removes it") })),
    h(
      "details",
      {},
      h("summary", {}, t("价格（每百万 token）与上下文", "Prices for a million tokens, and context")),
      h(
        "div",
        "grid",
        PRICES.map(([key, label]) => labelled(label, h("input", { name: named(key), type: "number", min: "0", step: "any" }))),
        SIZES.map(([key, label, least]) => labelled(label, h("input", { name: named(key), type: "number", min: String(least), title: inTokens }))),
        labelled(t("能看图", "Takes pictures"), h("input", { name: named("sees"), type: "checkbox", role: "switch" })),
      ),
    ),
  );
  return { element, show() {} };
}

/** Tries each model of a provider, shows how each did, and can be cancelled. */
function tester() {
  let running = new AbortController();
  const results = h("div", "stack");
  const cancel = button(t("取消测试", "Cancel the test"), () => running.abort(), { hidden: true });

  /** @param {{models: Model[]}} draft */
  async function test(draft) {
    if (!draft.models.length) throw new Error(t("请先填写模型名", "Enter a model's name first"));
    running.abort();
    const { signal } = (running = new AbortController());
    fill(results);
    const tryOne = async (/** @type {Model} */ model) => {
      const state = h("span", "chip busy", t("测试中", "Testing"));
      const cause = hint("");
      results.append(h("div", "tested", h("code", {}, model.name), " ", state, cause));
      const problem = await send("POST", "/provider-tests", { ...draft, models: [model] }, signal).then(() => "", messageOf);
      const verdict = !problem ? t("能用", "Works") : signal.aborted ? problem : t("失败", "Failed");
      Object.assign(state, { className: `chip ${problem ? "bad" : "good"}`, textContent: verdict });
      if (!signal.aborted) cause.textContent = problem;
      return !problem;
    };
    cancel.hidden = false;
    const passed = await Promise.all(draft.models.map(tryOne));
    if (signal === running.signal) cancel.hidden = true;
    return passed.every(Boolean);
  }
  return { results, cancel, test };
}

/**
 * @param {Provider} provider A stored provider, or a preset.
 * @param {{refresh: () => Promise<unknown>, create?: (draft: {name: string}) => Promise<unknown>}} options With
 *   `create` it is a preset.
 */
export function providerForm(provider, { refresh, create }) {
  const key = secret("key");
  const models = h("div", "stack");
  const showRows = keyed(models, String, modelRow);
  const { results, cancel, test } = tester();

  /** What the form shows, as the API takes it. */
  function drafted(values = form.values()) {
    const moved = values.base_url !== provider.base_url || values.protocol !== provider.protocol;
    if (moved && provider.has_key && !values.key) {
      throw new Error(t("换了地址或协议，请重新输入密钥。", "A new address or protocol needs the key again."));
    }
    const connection = { protocol: values.protocol, base_url: values.base_url, api_key: String(values.key).trim() };
    const all = rowsOf(values).map((row) => modelOf(values, row, provider.models.find(({ name }) => row === `=${name}`)));
    return { name: String(values.name).trim(), connection: create || moved || values.key ? connection : null, models: all.filter(({ name }) => name) };
  }

  /** @type {(changes: Values, values: Values) => Promise<unknown>} */
  const store = (_, values) => (create ? create(drafted(values)) : send("POST", "/providers", { ...drafted(values), based_on: provider.models }));
  /** @type {typeof store} */
  async function testAndStore(changes, values) {
    if (await test(drafted(values))) return store(changes, values);
    throw new Error(t("测试没有通过，所以没有保存。", "Not saved, since the test did not pass."));
  }
  const onlyTest = () => {
    form.check();
    return test(drafted());
  };
  const remove = async () => {
    if (!confirm(t("删除这个服务商和它的密钥？", "Remove this provider and its key?"))) return;
    await send("DELETE", `/providers/${encodeURIComponent(provider.name)}`);
    form.drop(Object.keys(form.values()));
    await refresh();
  };
  const another = button(t("添加模型", "Add a model"), () => form.type({ [`name:+${Date.now()}`]: "" }));
  const others = create
    ? // The test is a chat request until a task names the model, which a task can do only once it is saved.
      [cancel, button(t("直接保存", "Save untested"), () => form.submit(store)), another]
    : [button(t("测试", "Test"), () => form.attempt(onlyTest)), cancel, another, button(t("删除", "Remove"), () => form.attempt(remove))];
  /** @type {ReturnType<typeof editor>} */
  const form = editor(
    {
      id: `${create ? "preset" : "provider"}:${provider.name}`,
      refresh,
      save: create ? testAndStore : store,
      arrange: (values) => showRows(rowsOf(values)),
      creates: Boolean(create),
      label: create && t("测试并保存", "Test and save"),
      others,
    },
    h(
      "div",
      "grid",
      labelled(t("名称", "Name"), h("input", { name: "name", required: true, disabled: !create })),
      labelled(t("协议", "Protocol"), select(PROTOCOLS.map((protocol) => [protocol]), "", { name: "protocol" })),
    ),
    labelled(t("地址", "Address"), h("input", { name: "base_url", type: "url", required: true, placeholder: "https://…/v1" })),
    labelled(t("密钥", "API key"), key),
    models,
    results,
  );

  /** @param {Provider} now */
  function show(now) {
    provider = now;
    key.placeholder = now.has_key ? t("已保存，不会显示", "Stored, and never shown") : "";
    form.show(valuesOf(now));
  }
  show(provider);
  return { element: form.element, show, hasDraft: () => Object.keys(form.changes()).length > 0 };
}

/**
 * A choice of presets, and below it the form for the chosen one.
 * @param {() => Providers} known
 * @param {() => Promise<unknown>} refresh Reads those anew.
 */
export function newProvider(known, refresh) {
  const body = h("div");

  /** @param {{name: string}} draft */
  async function create(draft) {
    await send("POST", "/providers", { ...draft, only_new: true });
    open(undefined);
  }

  const presets = [...known().presets, { ...CUSTOM, title: t("其他", "Other") }].map((preset) => {
    const form = providerForm({ ...preset, models: preset.models.length ? preset.models : CUSTOM.models }, { refresh, create });
    const choose = () => {
      open(form);
      [...body.querySelectorAll("input")].find((input) => !input.value)?.focus();
    };
    return { form, choice: button(preset.title, choose) };
  });

  /** @param {ReturnType<typeof providerForm> | undefined} chosen */
  function open(chosen) {
    for (const { form, choice } of presets) choice.ariaPressed = String(form === chosen);
    fill(body, chosen?.element);
  }
  open(presets.find(({ form }) => form.hasDraft())?.form);
  return h("div", "stack", h("div", "choices", presets.map(({ choice }) => choice)), body);
}
