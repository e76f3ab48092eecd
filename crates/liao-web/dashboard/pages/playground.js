// Talking to the bot without a chat platform: alone, or as several people in a group.

/** @import { Page } from "../types" */
import { send } from "../lib/api.js";
import { h, select, tabs } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { composer } from "../parts/composer.js";
import { room } from "../parts/room.js";

/** Too low to be anyone real. */
const FIRST_ID = 1001;
const PEOPLE = [t("红狐", "Red fox"), t("蓝鲸", "Blue whale"), t("青蛙", "Green frog"), t("黄鹂", "Yellow oriole")];

/** @type {Page} */
export default ({ params: [kind], signal }) => {
  const group = kind === "group";
  const chat = { account: 0, key: `${group ? "group" : "private"}-${FIRST_ID}` };
  const speaker = select(PEOPLE.map((name) => [name]), PEOPLE[0], { ariaLabel: t("发言人", "Speaker") });
  const mention = h("input", { type: "checkbox", role: "switch", checked: true });
  const footer = (/** @type {() => void} */ catchUp) =>
    composer(
      t("说点什么", "Say something"),
      (text) => {
        const who = group
          ? { name: speaker.value, sender: FIRST_ID + speaker.selectedIndex, mention: mention.checked }
          : { name: t("访客", "Visitor") };
        return () => send("POST", `/playground/${chat.key}`, { text, ...who }).then(catchUp);
      },
      group && speaker,
      group && h("label", "check", mention, t("@ 机器人", "@ the bot")),
    );
  const links = [
    ["#/playground", t("私聊", "Private")],
    ["#/playground/group", t("群聊", "Group")],
  ];
  const title = [h("h1", {}, t("试聊", "Playground")), h("div", "grow", tabs(links, links[Number(group)][0]))];
  const none = t(
    "在这里直接和机器人聊，不经过聊天平台。会真的调用模型并计费；这里的人都不是管理员。",
    "Talk to the bot here, without a chat platform. Model calls are real and are booked. Nobody here is an admin.",
  );
  return room(chat, signal, { title, footer, none });
};
