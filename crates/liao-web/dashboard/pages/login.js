// Logging in with `web.token`.

import { request } from "../lib/api.js";
import { form, h, hint, labelled, warning } from "../lib/dom.js";
import { t } from "../lib/language.js";

/**
 * @param {() => unknown} done
 * @param {Node} toolbar
 * @param {string} [problem]
 */
export function loginPage(done, toolbar, problem) {
  const token = h("input", { type: "password", required: true, autofocus: true, autocomplete: "current-password" });
  const submit = () => request("POST", "login", { token: token.value }).then(done);
  return h(
    "main",
    "login",
    h("img", { src: "icon.svg", alt: "" }),
    h("h1", {}, "liao"),
    form(
      { label: t("登录", "Log in"), submit, className: "card fields" },
      problem && warning(problem),
      labelled(t("令牌", "Token"), token),
      hint(
        t(
          "令牌在 liao.toml 的 [web] 一节里。也可以打开 liao 启动时打印的登录链接。",
          "It is under [web] in liao.toml. Or open the login link that liao prints when it starts.",
        ),
      ),
    ),
    toolbar,
  );
}
