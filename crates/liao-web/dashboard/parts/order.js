// Chooses models and their order: the first is used, and the others are its fallbacks.

import { button, fill, h, select } from "../lib/dom.js";
import { t } from "../lib/language.js";

/**
 * A control for an editor, whose value has a model on each line.
 * @param {string} name
 * @param {string} label
 * @param {string} [help]
 */
export function modelOrder(name, label, help) {
  const input = h("input", { type: "hidden", name });
  const list = h("div", "order");
  let drawn = "";

  /** @param {string[]} models */
  function choose(models) {
    input.value = models.join("\n");
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }

  /** @type {(model: string, place: number, chosen: string[]) => Node} */
  function row(model, place, chosen) {
    const without = chosen.toSpliced(place, 1);
    const earlier = { className: "quiet", ariaLabel: t(`${model} 往前排`, `Move ${model} up`) };
    return h(
      "div",
      {},
      h("span", "tag", place ? t(`备用 ${place}`, `Fallback ${place}`) : t("首选", "First")),
      h("code", "grow", model),
      place > 0 && button("↑", () => choose(without.toSpliced(place - 1, 0, model)), earlier),
      button("×", () => choose(without), { className: "quiet", ariaLabel: t(`不用 ${model}`, `Take ${model} out`) }),
    );
  }

  /**
   * @param {string} value
   * @param {string[]} models All that there are.
   */
  function show(value, models) {
    if (drawn === (drawn = JSON.stringify([value, models]))) return;
    const chosen = value.split("\n").filter(Boolean);
    const rest = models.filter((model) => !chosen.includes(model)).map((model) => [model]);
    const prompt = chosen.length ? t("添加备用模型…", "Add a fallback…") : t("选一个模型…", "Choose a model…");
    const menu = select([["", prompt], ...rest], "", { ariaLabel: label, hidden: !rest.length });
    menu.onchange = () => choose([...chosen, menu.value]);
    fill(list, chosen.map(row), menu);
  }
  return { element: h("div", "field ordered", h("span", {}, label, help && h("small", {}, help)), input, list), show };
}
