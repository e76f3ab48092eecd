// Asks for the time zone, suggesting the browser's.

/** @import { Status } from "../types" */
import { send } from "../lib/api.js";
import { button, card, h, labelled } from "../lib/dom.js";
import { editor } from "../lib/editor.js";
import { t } from "../lib/language.js";

/** @param {() => Promise<unknown>} refresh */
export function zoneCard(refresh) {
  const browsers = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const inForce = h("code");
  const suggestion = button(t(`填入浏览器的时区 ${browsers}`, `Fill in this browser's, ${browsers}`), () => form.type({ zone: browsers }));
  const form = editor(
    {
      id: "time zone",
      refresh,
      save: ({ zone }) => send("PATCH", "/settings", { edits: [{ path: ["bot", "time_zone"], value: String(zone).trim() || null }] }),
      arrange: ({ zone }) => (suggestion.hidden = zone === browsers),
      label: t("用这个时区", "Use this zone"),
      others: [suggestion],
    },
    h("p", {}, t("提醒和每日额度现在按这个时区算：", "Reminders and daily budgets now go by "), inForce),
    labelled(t("时区", "Time zone"), h("input", { name: "zone" })),
  );

  /** @param {Status} status */
  function show({ time_zone }) {
    inForce.textContent = time_zone ?? t("系统时区", "the system's");
    form.show({ zone: time_zone ?? "" });
  }
  return { element: card(t("大家在哪个时区？", "Which time zone are you in?"), form.element), show };
}
