// Chinese or English: what was chosen in this browser, else the browser's own language.

export const language = localStorage.getItem("language") ?? (navigator.language.startsWith("zh") ? "zh-CN" : "en");

/**
 * The one of the two that is in the page's language.
 * @param {string} chinese
 * @param {string} english
 */
export const t = (chinese, english) => (language === "en" ? english : chinese);

export function switchLanguage() {
  localStorage.setItem("language", t("en", "zh-CN"));
  location.reload();
}
