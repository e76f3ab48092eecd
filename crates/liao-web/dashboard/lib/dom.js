// Builds elements. A string only ever becomes a text node, so nothing that anyone wrote can become markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * An element with properties and children.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties Its class, or any of its properties.
 * @param {...(Child | Child[])} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  return fill(element, ...children);
}

/**
 * Replaces the children of an element.
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {...(Child | Child[])} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat().flatMap((child) => (child ? [child] : [])));
  return parent;
}

/**
 * Like `fill`, and leaves alone each child that would look the same, so that a refresh takes no click or selection away.
 * @param {Element} parent
 * @param {Node[]} children
 */
export function update(parent, children) {
  if (parent.childNodes.length !== children.length) return void fill(parent, children);
  [...parent.childNodes].forEach((old, index) => old.isEqualNode(children[index]) || old.replaceWith(children[index]));
}

/**
 * Keeps a part for each item of a list that changes, so that a refresh takes no draft or focus away.
 * @template Item
 * @param {Element} parent
 * @param {(item: Item) => string} keyOf
 * @param {(item: Item) => {element: Element, show: (item: Item) => void}} make
 * @returns {(items: Item[]) => void}
 */
export function keyed(parent, keyOf, make) {
  /** @type {Map<string, ReturnType<typeof make>>} */
  const parts = new Map();
  return (items) => {
    const elements = items.map((item) => {
      const part = parts.get(keyOf(item)) ?? make(item);
      parts.set(keyOf(item), part);
      part.show(item);
      return part.element;
    });
    // Only what has changed is moved, since moving a part takes the focus from its fields.
    for (const old of [...parent.children]) if (!elements.includes(old)) old.remove();
    elements.forEach((element, index) => parent.children[index] === element || parent.insertBefore(element, parent.children[index] ?? null));
  };
}

/**
 * Sets CSS variables, which the content security policy allows where it forbids `style` attributes.
 * @template {HTMLElement} Styled
 * @param {Styled} element
 * @param {Record<string, number>} variables
 */
export function styled(element, variables) {
  for (const [name, value] of Object.entries(variables)) element.style.setProperty(`--${name}`, String(value));
  return element;
}

/**
 * @param {Child | Child[]} title
 * @param {...(Child | Child[])} children
 */
export const card = (title, ...children) => h("section", "card", h("h2", {}, title), ...children);

/**
 * @param {string} title
 * @param {...Child} tools
 */
export const heading = (title, ...tools) => h("header", "heading", h("h1", {}, title), ...tools);

/** @param {string} text */
export const hint = (text) => h("p", "hint", text);

/** @param {string} text */
export const warning = (text) => h("p", { className: "warning", role: "alert" }, text);

/**
 * A list of rows, or what to say when there are none.
 * @param {Node[]} items
 * @param {string} none
 */
export const rows = (items, none) => (items.length ? h("div", "rows", items) : h("p", "empty", none));

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * @param {string} text
 * @param {"good" | "bad"} tone
 */
export function toast(text, tone = "good") {
  document.querySelector(".toast")?.remove();
  const element = h("div", { className: `toast ${tone}`, role: "status" }, text);
  document.body.append(element);
  setTimeout(() => element.remove(), tone === "good" ? 2500 : 10_000);
}

/** @param {unknown} error */
export const report = (error) => toast(messageOf(error), "bad");

/**
 * Does something slow while `control` is disabled, and shows its error.
 * @param {{disabled: boolean}} control
 * @param {() => unknown} action
 */
export async function busy(control, action) {
  control.disabled = true;
  try {
    await action();
  } catch (error) {
    report(error);
  } finally {
    control.disabled = false;
  }
}

/**
 * @param {Child | Child[]} label
 * @param {() => unknown} action
 * @param {Partial<HTMLButtonElement>} [properties]
 */
export function button(label, action, properties) {
  const element = h("button", { type: "button", ...properties }, label);
  element.onclick = () => busy(element, action);
  return element;
}

/**
 * A form that asks for something to be done. One that edits something is an `editor`.
 * @param {{label: string, submit: () => unknown, className?: string}} options
 * @param {...(Child | Child[])} children
 */
export function form({ label, submit, className = "fields" }, ...children) {
  const send = h("button", "primary", label);
  const element = h("form", className, ...children, h("div", "actions", send));
  element.onsubmit = (event) => {
    event.preventDefault();
    if (!send.disabled) busy(send, submit);
  };
  return element;
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [help]
 */
export const labelled = (label, control, help) =>
  h("label", "field", h("span", {}, label, help && h("small", {}, help)), control);

/**
 * @param {string[][]} options Each a value and, if it differs, a label.
 * @param {string} chosen
 * @param {Partial<HTMLSelectElement>} [properties]
 */
export function select(options, chosen, properties = {}) {
  const option = (/** @type {string[]} */ [value, label]) =>
    h("option", { value, selected: value === chosen }, label ?? value);
  return h("select", properties, options.map(option));
}

/**
 * Links of which one is current.
 * @param {string[][]} links Each an address and a label.
 * @param {string} current
 */
export function tabs(links, current) {
  const tab = (/** @type {string[]} */ [href, label]) =>
    h("a", { href, ariaCurrent: href === current ? "page" : null }, label);
  return h("nav", "tabs", links.map(tab));
}

/**
 * A round mark with the first character of a name, in a colour that belongs to the id.
 * @param {string} name
 * @param {import("../types").Id} id
 */
export function avatar(name, id) {
  const hue = [...String(id)].reduce((sum, character) => ((sum + character.charCodeAt(0)) * 47) % 360, 0);
  return styled(h("span", { className: "avatar", ariaHidden: "true" }, [...name.trim()][0] ?? "?"), { hue });
}
