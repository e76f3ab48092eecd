// The line in which a message is typed.

/** @import { Child } from "../lib/dom.js" */
import { form, h, report } from "../lib/dom.js";
import { draft } from "../lib/drafts.js";
import { t } from "../lib/language.js";

/**
 * @param {string} placeholder
 * @param {(text: string) => () => Promise<unknown>} prepare Makes what posts a text. If that fails, the text comes back.
 * @param {...Child} options Controls that stand above the text.
 */
export function composer(placeholder, prepare, ...options) {
  const kept = draft(`message:${location.hash.split("/").slice(0, 4).join("/")}`);
  const text = h("textarea", { rows: 1, placeholder, ariaLabel: placeholder, value: String(kept.initial.text ?? "") });
  const keep = () => kept.keep(text.value.trim() ? { text: text.value } : {});
  /** @type {Promise<unknown>} */
  let posting = Promise.resolve();

  // The field is free for the next line at once, and lines go out in the order in which they were typed.
  function submit() {
    const typed = text.value;
    if (!typed.trim()) return;
    text.value = "";
    keep();
    posting = posting.then(prepare(typed)).catch((error) => {
      text.value = text.value ? `${typed}\n${text.value}` : typed;
      keep();
      report(error);
    });
  }

  const above = options.some(Boolean) && h("div", "options", options);
  text.oninput = keep;
  text.onkeydown = (event) => {
    // Enter also picks a word in a Chinese input method, where Safari tells only by the key code.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    submit();
  };
  return form({ label: t("发送", "Send"), submit, className: "composer" }, above, text);
}
