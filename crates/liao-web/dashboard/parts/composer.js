// The line in which a message is typed.

/** @import { Child } from "../lib/dom.js" */
import { form, h } from "../lib/dom.js";
import { t } from "../lib/language.js";

/**
 * @param {string} placeholder
 * @param {(text: string) => Promise<unknown>} post
 * @param {...Child} options Controls that stand above the text.
 */
export function composer(placeholder, post, ...options) {
  const text = h("textarea", { rows: 1, placeholder, ariaLabel: placeholder });
  const submit = async () => {
    const typed = text.value;
    if (!typed.trim()) return;
    await post(typed);
    // What was typed meanwhile stays.
    if (text.value.startsWith(typed)) text.value = text.value.slice(typed.length);
  };
  const above = options.some(Boolean) && h("div", "options", options);
  const element = form({ label: t("发送", "Send"), submit, className: "composer" }, above, text);
  text.onkeydown = (event) => {
    // Enter also picks a word in a Chinese input method, where Safari tells only by the key code.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    element.requestSubmit();
  };
  return element;
}
