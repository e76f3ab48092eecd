// The frame around the pages. Each page is a module that is loaded when it is first opened.

/** @import { Page } from "./types" */
import { ApiError, request } from "./lib/api.js";
import { button, fill, h, messageOf, warning } from "./lib/dom.js";
import { icon } from "./lib/icons.js";
import { language, switchLanguage, t } from "./lib/language.js";
import { loginPage } from "./pages/login.js";

/** @type {Record<string, (() => Promise<{default: Page}>) | undefined>} */
const PAGES = {
  overview: () => import("./pages/overview.js"),
  setup: () => import("./pages/setup.js"),
  chats: () => import("./pages/chats.js"),
  playground: () => import("./pages/playground.js"),
  knowledge: () => import("./pages/knowledge.js"),
  plugins: () => import("./pages/plugins.js"),
  stickers: () => import("./pages/stickers.js"),
  settings: () => import("./pages/settings.js"),
};

/** @type {[Parameters<typeof icon>[0], string][]} */
const MENU = [
  ["overview", t("总览", "Overview")],
  ["chats", t("会话", "Chats")],
  ["playground", t("试聊", "Playground")],
  ["knowledge", t("知识库", "Knowledge")],
  ["plugins", t("插件", "Plugins")],
  ["stickers", t("表情", "Stickers")],
  ["settings", t("设置", "Settings")],
];

const root = document.documentElement;
const stale = Object.assign(warning(""), { id: "stale", hidden: true });
let leaving = new AbortController();

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  // A choice that matches the system goes back to following it.
  localStorage.setItem("theme", root.dataset.theme === system ? "" : root.dataset.theme);
}

/** @param {boolean} loggedIn */
const toolbar = (loggedIn) =>
  h(
    "div",
    "toolbar",
    button(t("EN", "中"), switchLanguage, { ariaLabel: t("English", "中文") }),
    button(icon("theme"), switchTheme, { ariaLabel: t("浅色或深色", "Light or dark") }),
    loggedIn && button(icon("logout"), () => request("POST", "logout").then(show), { ariaLabel: t("退出", "Log out") }),
  );

/** @param {string} current */
function frame(current) {
  const links = MENU.map(([name, label]) =>
    h("a", { href: `#/${name}`, ariaCurrent: name === current ? "page" : null }, icon(name), label),
  );
  const brand = h("a", { className: "brand", href: "#/" }, h("img", { src: "icon.svg", alt: "" }), "liao");
  return h("aside", "frame", brand, h("nav", "menu", links), toolbar(true));
}

/** @param {string} [problem] */
function showLogin(problem) {
  leaving.abort();
  fill(document.body, loginPage(show, toolbar(false), problem));
}

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const code = /^#login=(.+)/.exec(location.hash)?.[1];
  if (code) {
    history.replaceState(null, "", "#/");
    // A link that is used up does no harm in a browser that is logged in.
    const problem = await request("POST", "login", { token: code }).then(() => undefined, messageOf);
    return open(signal, problem);
  }
  return open(signal);
}

/**
 * @param {AbortSignal} signal
 * @param {string} [loginProblem]
 */
async function open(signal, loginProblem) {
  const [first, ...params] = location.hash.slice(2).split("/");
  const name = Object.hasOwn(PAGES, first) ? first : "overview";
  /** @type {Node | undefined} */
  let content;
  try {
    content = await (await PAGES[name]?.())?.default({ params, signal });
  } catch (error) {
    if (!signal.aborted && isLoggedOut(error)) return showLogin(loginProblem);
    content = h("div", "page", warning(messageOf(error)), button(t("重试", "Try again"), show));
  }
  if (signal.aborted) return;
  stale.hidden = true;
  fill(document.body, frame(name), h("main", {}, content), stale);
  scrollTo(0, 0);
}

/** @param {unknown} error */
const isLoggedOut = (error) => error instanceof ApiError && error.status === 401;

addEventListener("refreshed", (event) => {
  const problem = /** @type {CustomEvent<unknown>} */ (event).detail;
  if (isLoggedOut(problem)) return showLogin();
  stale.hidden = !problem;
  stale.textContent = `${t("页面可能已过时：", "This page may be out of date. ")}${messageOf(problem)}`;
});
addEventListener("hashchange", show);
root.lang = language;
root.dataset.theme = localStorage.getItem("theme") ?? "";
show();
