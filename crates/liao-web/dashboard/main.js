// The frame around the pages. Each page is a module that is loaded when it is first opened.

/** @import { Page } from "./types" */
import { request } from "./lib/api.js";
import { button, fill, h, messageOf, warning } from "./lib/dom.js";
import { discardDrafts, pagesWithDrafts } from "./lib/drafts.js";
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
/** @type {string | undefined} */
let loginProblem;

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  // A choice that matches the system goes back to following it.
  localStorage.setItem("theme", root.dataset.theme === system ? "" : root.dataset.theme);
}

async function logOut() {
  if (pagesWithDrafts().length && !confirm(t("退出会丢掉没保存的修改，继续吗？", "Logging out discards what is not saved. Go on?"))) return;
  await request("POST", "logout");
  discardDrafts();
  showLogin();
}

/** Leads to another page on which something is not saved, while there is one. */
function draftNotice() {
  const page = pagesWithDrafts().find((other) => other !== location.hash);
  if (page === undefined) return "";
  const discard = () => {
    if (!confirm(t("放弃那一页没保存的修改？", "Discard what is not saved on that page?"))) return;
    discardDrafts(page);
    element.replaceWith(draftNotice());
  };
  const link = h("a", { href: page }, t("别处有未保存的修改", "Unsaved elsewhere"));
  const element = h("div", "drafts warn", link, button("×", discard, { className: "quiet", ariaLabel: t("放弃那些修改", "Discard those changes") }));
  return element;
}

/** @param {boolean} loggedIn */
const toolbar = (loggedIn) =>
  h(
    "div",
    "toolbar",
    button(t("EN", "中"), switchLanguage, { ariaLabel: t("English", "中文") }),
    button(icon("theme"), switchTheme, { ariaLabel: t("浅色或深色", "Light or dark") }),
    loggedIn && button(icon("logout"), logOut, { ariaLabel: t("退出", "Log out") }),
  );

/** @param {string} current */
function frame(current) {
  const links = MENU.map(([name, label]) =>
    h("a", { href: `#/${name}`, ariaCurrent: name === current ? "page" : null }, icon(name), label),
  );
  const brand = h("a", { className: "brand", href: "#/" }, h("img", { src: "icon.svg", alt: "" }), "liao");
  return h("aside", "frame", brand, h("nav", "menu", links), draftNotice(), toolbar(true));
}

function showLogin() {
  leaving.abort();
  if (!document.querySelector(".login")) fill(document.body, loginPage(show, toolbar(false), loginProblem));
}

/** A link that is used up does no harm in a browser that is logged in. */
async function useLoginLink() {
  const code = /^#login=(.+)/.exec(location.hash)?.[1];
  if (!code) return undefined;
  history.replaceState(null, "", "#/");
  return request("POST", "login", { token: code }).then(() => undefined, messageOf);
}

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  loginProblem = await useLoginLink();
  const [first, ...params] = location.hash.slice(2).split("/");
  const name = Object.hasOwn(PAGES, first) ? first : "overview";
  /** @type {Node | undefined} */
  let content;
  try {
    content = await (await PAGES[name]?.())?.default({ params, signal });
  } catch (error) {
    content = h("div", "page", warning(messageOf(error)), button(t("重试", "Try again"), show));
  }
  if (signal.aborted) return;
  loginProblem = undefined;
  stale.hidden = true;
  fill(document.body, frame(name), h("main", {}, content), stale);
  scrollTo(0, 0);
  document.querySelector(".target")?.scrollIntoView({ block: "center" });
}

addEventListener("refreshed", (event) => {
  const problem = /** @type {CustomEvent<unknown>} */ (event).detail;
  stale.hidden = !problem;
  stale.textContent = `${t("页面可能已过时：", "This page may be out of date. ")}${messageOf(problem)}`;
});
addEventListener("loggedout", showLogin);
addEventListener("hashchange", show);
root.lang = language;
root.dataset.theme = localStorage.getItem("theme") ?? "";
show();
