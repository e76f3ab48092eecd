// Asks for the time zone, suggesting the browser's.

/** @import { Form, Status } from "../types" */
import { get } from "../lib/api.js";
import { card, form, h, labelled } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { edit } from "./form.js";

const PATH = ["bot", "time_zone"];

export async function zoneCard() {
  /** @type {[Status, Form]} */
  const [status, settings] = await Promise.all([get("/status"), get("/settings")]);
  const chosen = settings.fields.find(({ path }) => path.join() === PATH.join())?.value;
  const browsers = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const input = h("input", { required: true, value: String(chosen ?? browsers) });
  const inForce = h("code", {}, status.time_zone ?? t("系统时区", "the system's"));
  const submit = async () => {
    await edit([{ path: PATH, value: input.value.trim() }]);
    inForce.textContent = input.value.trim();
  };
  const now = h("p", {}, t("提醒和每日额度现在按这个时区算：", "Reminders and daily budgets now go by "), inForce);
  const field = labelled(t("时区", "Time zone"), input);
  return card(t("大家在哪个时区？", "Which time zone are you in?"), form({ label: t("用这个时区", "Use this zone"), submit }, now, field));
}
