// The bases of the `knowledge` plugin: their files, who uses them, and a question to try.

/** @import { Base, BaseFile, Page, Passage } from "../types" */
import { ApiError, find, get, request, send, url } from "../lib/api.js";
import { busy, button, card, fill, form, h, heading, hint, messageOf, report, rows, styled, warning } from "../lib/dom.js";
import { toggle } from "../lib/editor.js";
import { count, percent } from "../lib/format.js";
import { language, t } from "../lib/language.js";
import { chatName } from "../parts/chat.js";
import { edit } from "../parts/form.js";

const BASES = "/plugins/knowledge/bases";
/** In Base64 it stays under the API's 1 MiB. */
const PART_BYTES = 700_000;
const FILES = 100;
const PASSAGES = 20;
const TONES = { whole: "good", partly: "warn", failed: "bad", under_way: "busy" };

/** The question that was last typed, which outlasts a visit to another page. */
let draft = "";

/** @param {string} name */
const pathOf = (name) => `${BASES}/${encodeURIComponent(name)}`;
/** @param {string} name */
const linkTo = (name) => `#/knowledge/${encodeURIComponent(name)}`;
/** @param {number} bytes */
const size = (bytes) => (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`);

/** @param {Base} base */
const summary = ({ files, passages, bytes }) =>
  t(`${files} 个文件 · ${count(passages)} 段 · ${size(bytes)}`, `${files} files · ${count(passages)} passages · ${size(bytes)}`);

/** @param {Base} base */
function users({ by_default, chats }) {
  if (by_default) return t("默认用于所有会话", "Used in every chat by default");
  if (!chats.length) return t("还没有会话使用它", "No chat uses it yet");
  return t("用于：", "Used in: ") + chats.map((key) => chatName({ account: "", key })).join(t("、", ", "));
}

/** @param {Base[]} bases */
function overview(bases) {
  const name = h("input", { required: true, placeholder: "faq", ariaLabel: t("名字", "Name") });
  const create = async () => {
    await send("PUT", pathOf(name.value.trim() || " "));
    location.hash = linkTo(name.value.trim());
  };
  const row = (/** @type {Base} */ base) =>
    h(
      "a",
      { className: "row", href: linkTo(base.name) },
      h("div", "grow", h("b", {}, base.name), h("small", {}, summary(base)), h("small", {}, users(base))),
      base.unread > 0 && h("span", "chip bad", t(`${base.unread} 个读不了`, `${base.unread} unreadable`)),
    );
  const none = t("还没有知识库。建一个，把常见问题或手册传进去，机器人就能照着回答。", "None yet. Make one and upload an FAQ or a manual, and the bot answers from it.");
  return h(
    "div",
    "page slim",
    heading(t("知识库", "Knowledge")),
    h("section", "card", rows(bases.map(row), none)),
    card(t("新建知识库", "New base"), form({ label: t("新建", "Create"), submit: create }, name)),
  );
}

/**
 * @param {Blob} blob
 * @returns {Promise<string>}
 */
const base64 = (blob) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split("base64,")[1] ?? "");
    reader.onerror = () => reject(new Error(t("浏览器读不了这个文件", "The browser cannot read this file")));
    reader.readAsDataURL(blob);
  });

/**
 * @param {string} base
 * @param {File} file
 * @param {(share: number) => void} onProgress
 * @param {boolean} replace
 * @returns {Promise<unknown>}
 */
async function upload(base, file, onProgress, replace = false) {
  /** @type {number | undefined} */
  let id;
  try {
    for (let offset = 0; offset === 0 || offset < file.size; offset += PART_BYTES) {
      onProgress(offset / (file.size || 1));
      const data = await base64(file.slice(offset, offset + PART_BYTES));
      const part = { name: file.name, size: file.size, offset, data, upload: id, replace };
      id = /** @type {{upload: number}} */ (await send("POST", `${pathOf(base)}/files`, part)).upload;
    }
  } catch (error) {
    const question = t(`已经有“${file.name}”了，替换它？`, `There is a "${file.name}" already. Replace it?`);
    if (error instanceof ApiError && error.status === 409 && confirm(question)) return upload(base, file, onProgress, true);
    throw error;
  }
}

/**
 * @param {string} base
 * @param {() => Promise<unknown>} refresh
 */
function uploader(base, refresh) {
  const chooser = h("input", { type: "file", multiple: true, hidden: true });
  const choose = button(t("上传文件", "Upload files"), () => chooser.click(), { className: "primary" });
  const progress = hint("");
  const problems = h("div", "stack");
  /** @param {File[]} files */
  const uploadAll = async (files) => {
    fill(problems);
    for (const file of files) {
      const show = (/** @type {number} */ share) => (progress.textContent = `${file.name} ${percent(share)}`);
      await upload(base, file, show).catch((error) => problems.append(warning(`${file.name}: ${messageOf(error)}`)));
    }
    progress.textContent = chooser.value = "";
    await refresh();
  };
  chooser.onchange = () => busy(choose, () => uploadAll([...(chooser.files ?? [])]));
  const kinds = t("PDF、Word、Excel、PowerPoint、EPUB、网页、Markdown、CSV 或文本，每个最大 100 MB", "PDF, Word, Excel, PowerPoint, EPUB, HTML, Markdown, CSV or text, up to 100 MB each");
  return h("div", "stack", h("div", "actions", choose, chooser), hint(kinds), progress, problems);
}

/** @param {Passage} passage */
const passageRow = ({ source, text, unasked }) =>
  h(
    "div",
    "row passage",
    h("div", "grow wrap", h("small", {}, source), h("p", {}, text)),
    unasked && h("span", "chip good", t("自动带上", "Comes along")),
  );

/**
 * A file that unfolds to show its passages.
 * @param {string} base
 * @param {BaseFile} file
 * @param {() => Promise<unknown>} refresh
 */
function fileRow(base, { name, address, bytes, passages, reading, how }, refresh) {
  const shown = h("div", "rows");
  const readOn = async () => {
    /** @type {Passage[]} */
    const next = await get(`${pathOf(base)}/passages`, { name, offset: shown.childElementCount, limit: PASSAGES });
    shown.append(...next.map(passageRow));
    more.hidden = next.length < PASSAGES || shown.childElementCount >= passages;
  };
  const more = button(t("更多", "More"), readOn, { hidden: true });
  const remove = async () => {
    if (!confirm(t(`删除“${name}”？`, `Delete "${name}"?`))) return;
    await request("DELETE", url(`${pathOf(base)}/files`, { name }));
    await refresh();
  };
  const label = h(
    "summary",
    "row",
    h("div", "grow wrap", h("b", {}, address ?? name), h("span", `chip ${TONES[reading]}`, how), h("span", "tag", size(bytes))),
    button(t("删除", "Delete"), remove, { className: "quiet" }),
  );
  const details = h("details", "file", label, shown, more);
  details.ontoggle = () => details.open && !shown.childElementCount && busy(more, readOn);
  return details;
}

/** @param {string} base */
function trial(base) {
  const question = h("input", { required: true, maxLength: 2000, value: draft, ariaLabel: t("问题", "Question") });
  question.oninput = () => (draft = question.value);
  const results = h("div", "stack");
  const submit = async () => {
    /** @type {Passage[]} */
    const found = await send("POST", `${pathOf(base)}/search`, { question: question.value });
    const weak = t("这些都不够相关，不会自动带上；模型仍可以自己搜到。", "None is relevant enough to come along. The model can still search for them.");
    const isWeak = found.length > 0 && !found.some((passage) => passage.unasked);
    fill(results, isWeak && hint(weak), rows(found.map(passageRow), t("没有找到", "Nothing was found")));
  };
  return card(t("试一个问题", "Try a question"), form({ label: t("搜索", "Search"), submit }, question), results);
}

/**
 * @param {string} name
 * @param {AbortSignal} signal
 */
async function basePage(name, signal) {
  let wanted = FILES;
  let timer = 0;
  let drawn = "";
  const about = hint("");
  const usedIn = hint("");
  const reading = h("div", "stack");
  const list = h("div");
  const filter = h("input", { type: "search", placeholder: t("文件名", "File name"), oninput: () => redraw() });
  const more = button(t("更多", "More"), () => ((wanted += FILES), refresh()));
  const everywhere = toggle(t("所有会话", "Every chat"), attach);

  async function refresh() {
    clearTimeout(timer);
    const typed = filter.value;
    const { bases, reading: now } = await get(BASES);
    /** @type {BaseFile[]} */
    const files = await get(`${pathOf(name)}/files`, { name: typed, limit: wanted, language: language.slice(0, 2) });
    /** @type {Base} */
    const base = bases.find((/** @type {Base} */ it) => it.name === name);
    if (signal.aborted || typed !== filter.value) return;
    about.textContent = summary(base);
    usedIn.textContent = users(base);
    everywhere.checked = base.by_default;
    const meter = now?.base === name && styled(h("span", "meter"), { share: now.done / (now.total || 1) });
    fill(reading, meter && [hint(`${t("正在读取", "Reading")} ${now.file}`), meter]);
    // Drawing the same again would fold what has been unfolded.
    if (drawn !== (drawn = JSON.stringify(files))) {
      fill(list, rows(files.map((file) => fileRow(name, file, refresh)), t("没有文件", "No files")));
    }
    more.hidden = files.length < wanted;
    clearTimeout(timer);
    timer = window.setTimeout(redraw, now ? 1000 : 10_000);
  }
  const redraw = () => signal.aborted || refresh().catch(report);

  /** @param {boolean} isOn */
  async function attach(isOn) {
    const { fields } = await get("/settings");
    /** @type {string[]} */
    const names = fields.find((/** @type {{path: string[]}} */ field) => field.path.join(".") === "chat.knowledge").value;
    const others = names.filter((other) => other !== name);
    await edit([{ path: ["chat", "knowledge"], value: isOn ? [...others, name] : others }]);
    await refresh();
  }
  const remove = async () => {
    if (!confirm(t(`删除整个知识库“${name}”和它的所有文件？`, `Delete the whole base "${name}" and all its files?`))) return;
    await send("DELETE", pathOf(name));
    location.hash = "#/knowledge";
  };

  await refresh();
  const single = t("只给某个会话用：打开那个会话，在“行为 → 更多 → 知识库”里写上这个名字。", "For one chat only: open that chat, and enter this name under Behaviour → More → Knowledge bases.");
  return h(
    "div",
    "page slim",
    heading(name, h("a", { href: "#/knowledge" }, t("全部知识库", "All bases"))),
    card(t("谁能用", "Who uses it"), h("label", "check", everywhere, t("所有会话", "Every chat")), usedIn, hint(single)),
    trial(name),
    card(t("文件", "Files"), about, uploader(name, refresh), reading, filter, list, more),
    button(t("删除这个知识库", "Delete this base"), remove, { className: "quiet" }),
  );
}

/** @type {Page} */
export default async ({ params: [name], signal }) => {
  const listed = await find(BASES);
  if (listed) return name ? basePage(decodeURIComponent(name), signal) : overview(listed.bases);
  const off = hint(t("knowledge 插件没有开。", "The knowledge plugin is off. "));
  off.append(h("a", { href: "#/plugins" }, t("去开启", "Switch it on")));
  return h("div", "page", heading(t("知识库", "Knowledge")), off);
};
