// The one way in which anything is edited. A form shows what is in force, marks what is unsaved, keeps that as a draft,
// sends only what changed, and says "Saved" only when it was.

/** @import { Values } from "../types" */
/** @import { Child } from "./dom.js" */
import { busy, button, h, messageOf, toast, warning } from "./dom.js";
import { draft } from "./drafts.js";
import { t } from "./language.js";

/** @typedef {HTMLInputElement} Control Or a menu or a text area, which have all that is used of it. */

export function saved() {
  const others = document.querySelector("form.unsaved") && t("。这一页还有别的修改没保存", ". Other changes on this page are not saved yet");
  toast(t("已保存，立即生效", "Saved, and in force") + (others ?? ""));
}

/**
 * What is wrong with a control's value, in the page's language rather than the browser's.
 * @param {Control} control
 */
function complaint({ validity, min, max, title }) {
  if (validity.badInput) return t("请填一个数字", "Enter a number");
  if (validity.valueMissing) return t("不能为空", "This cannot be empty");
  if (validity.rangeUnderflow) return t(`不能小于 ${min}`, `It must be at least ${min}`) + (title && ` (${title})`);
  if (validity.rangeOverflow) return t(`不能大于 ${max}`, `It must be at most ${max}`);
  if (validity.stepMismatch) return t("请填整数", "Enter a whole number");
  if (validity.typeMismatch) return t("请填以 https:// 开头的完整地址", "Enter a whole address that starts with https://");
  return title;
}

/**
 * Shows a control that is folded away or out of view, and says what is wrong with it.
 * @param {Control} control
 * @param {string} [words]
 */
function refusal(control, words = complaint(control)) {
  control.closest("details")?.setAttribute("open", "");
  control.focus();
  const label = control.ariaLabel ?? control.labels?.[0]?.firstChild?.firstChild?.textContent;
  return new Error(`${label}${t("：", ": ")}${words}`);
}

/**
 * A form for the controls among `children` that have a `name`. Values are those of the controls: texts and booleans.
 * @param {object} options
 * @param {string} options.id Names its draft.
 * @param {() => Promise<unknown>} options.refresh Reads what is in force, and passes that to `show`.
 * @param {(changes: Values, values: Values) => Promise<unknown>} options.save
 * @param {(values: Values) => void} [options.arrange] Adds, removes or hides controls to suit the values.
 * @param {boolean} [options.creates] Whether saving makes something new, so that it needs no change.
 * @param {string} [options.label]
 * @param {Child[]} [options.others] What stands beside the button that saves.
 * @param {string} [options.className] With `compact`, those buttons show only while something is unsaved.
 * @param {...(Child | Child[])} children
 */
export function editor({ id, refresh, save, arrange, creates, label, others = [], className = "fields" }, ...children) {
  const kept = draft(id);
  let typed = kept.initial;
  /** @type {Values} */
  let inForce = {};
  const send = h("button", "primary", label ?? t("保存", "Save"));
  const problem = Object.assign(warning(""), { hidden: true });
  const mark = h("span", "tag", t("未保存", "Not saved"));
  const discard = button(t("放弃修改", "Discard"), () => drop(Object.keys(typed)), { className: "quiet" });
  const element = h("form", { className, noValidate: true }, ...children, problem, h("div", "actions", send, others, mark, discard));

  const controls = () => /** @type {Control[]} */ ([...element.querySelectorAll("[name]")]);
  const values = () => ({ ...inForce, ...typed });
  const differs = (/** @type {string} */ name) => (typed[name] || "") !== (inForce[name] || "");
  const changes = () => Object.fromEntries(Object.entries(typed).filter(([name]) => differs(name)));

  function render() {
    const shown = values();
    const unsaved = changes();
    arrange?.(shown);
    for (const control of controls()) {
      const value = shown[control.name] ?? "";
      if (control.type === "checkbox") control.checked = Boolean(value);
      // Setting a value, even the same, would end the word that an input method is composing.
      else if (control.value !== value) control.value = String(value);
      control.classList.toggle("changed", control.name in unsaved);
    }
    mark.hidden = discard.hidden = !element.classList.toggle("unsaved", Object.keys(unsaved).length > 0);
    kept.keep(unsaved, controls().filter(({ type }) => type === "password").map(({ name }) => name));
  }

  /** @param {Values} now What is in force. */
  function show(now) {
    // A choice that the page took to be in force, and that is not any more, is still the operator's choice.
    const settled = Object.keys(typed).filter((name) => name in now && !differs(name) && now[name] === inForce[name]);
    inForce = now;
    for (const name of settled) delete typed[name];
    render();
  }

  /** @param {Values} some As if they had been typed. */
  function type(some) {
    typed = { ...typed, ...some };
    render();
  }

  /** @param {string[]} names Those to put back to what is in force. */
  function drop(names) {
    for (const name of names) delete typed[name];
    problem.hidden = true;
    render();
  }

  /** Throws if a value cannot be right. */
  function check() {
    const matters = (/** @type {Control} */ { name, validity }) => name in changes() || validity.badInput || validity.valueMissing;
    const wrong = controls().find((control) => !control.validity.valid && matters(control));
    if (wrong) throw refusal(wrong);
  }

  /**
   * The server names a setting by its key in liao.toml, and the page by its label.
   * @param {unknown} error
   */
  function blame(error) {
    const [, name, words] = /^liao\.toml: `(.+?)(?:\[\d+])?`: (.*)/s.exec(messageOf(error)) ?? [];
    const control = controls().find((control) => control.name === name && control.labels?.length);
    throw control ? refusal(control, words) : error;
  }

  async function store(how = save) {
    check();
    // A command or another tab may have changed something since the page last looked.
    await refresh();
    const sent = changes();
    if (!creates && !Object.keys(sent).length) return toast(t("没有改动", "Nothing has changed"));
    await how(sent, values()).catch(blame);
    await refresh().catch(() => (inForce = { ...inForce, ...sent }));
    drop(Object.keys(typed).filter((name) => !(name in sent) ? !differs(name) : typed[name] === sent[name]));
    saved();
  }

  /**
   * Does something with the form, and shows its error there.
   * @param {() => unknown} action
   */
  async function attempt(action) {
    problem.hidden = true;
    try {
      await action();
    } catch (error) {
      // It is an earlier save's, but would be read as this one's.
      document.querySelector(".toast.good")?.remove();
      Object.assign(problem, { hidden: false, textContent: messageOf(error) });
      if (!element.isConnected) throw error;
      if (!element.querySelector(":focus:invalid")) problem.scrollIntoView({ block: "nearest" });
    }
  }

  /** @param {typeof save} [how] Another way to save. */
  const submit = (how) => (send.disabled ? undefined : busy(send, () => attempt(() => store(how))));

  element.oninput = (event) => {
    const control = /** @type {Control} */ (event.target);
    if (control.name) type({ [control.name]: control.type === "checkbox" ? control.checked : control.value });
  };
  element.onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  element.onkeydown = (event) => {
    const control = /** @type {Control} */ (event.target);
    // An input method uses both keys while a word is being composed, which Safari tells only by the key code.
    if (!control.name || event.isComposing || event.keyCode === 229) return;
    if (event.key === "Escape") drop([control.name]);
    const takesLines = control.matches("textarea:not(.bare)") || event.shiftKey;
    if (event.key === "Enter" && (!takesLines || event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      submit();
    }
  };
  return { element, show, type, drop, values, changes, check, attempt, submit };
}

/**
 * A switch that acts at once. It shows only what `checked` is set to, so it cannot claim what did not happen.
 * @param {string} label
 * @param {(on: boolean) => Promise<unknown>} change Saves, and then refreshes the page.
 */
export function toggle(label, change) {
  const box = h("input", { type: "checkbox", role: "switch", ariaLabel: label });
  box.onchange = () => {
    const wanted = box.checked;
    box.checked = !wanted;
    busy(box, () => change(wanted).then(saved));
  };
  return box;
}

/**
 * A field for a key or a password, which is set and never shown.
 * @param {string} name
 */
export const secret = (name) =>
  h("input", { name, type: "password", autocomplete: "new-password", pattern: ".*\\S.*", title: t("不能只有空格", "It cannot be only spaces") });
