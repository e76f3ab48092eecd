// What a message says, as elements and as one line.

/** @import { Attachment, Excerpt, MemberEvent, Message, Segment } from "../types" */
import { url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/language.js";

const MEDIA = { image: t("图片", "picture"), audio: t("语音", "voice"), video: t("视频", "video") };

/**
 * @param {Segment} segment
 * @returns {string}
 */
function plain(segment) {
  switch (segment.type) {
    case "text":
      return segment.text;
    case "at":
      return `@${segment.name ?? segment.user} `;
    case "at_all":
      return t("@全体成员 ", "@everyone ");
    case "quote":
      return "";
    case "face":
      return `[${segment.name}]`;
    case "media":
      return `[${segment.summary?.replace(/^\[|\]$/g, "") || MEDIA[segment.kind]}]`;
    case "file":
      return `[${t("文件", "file")}: ${segment.name}]`;
    case "card":
      return `[${[segment.title, segment.description].filter(Boolean).join(" · ")}]`;
    case "forward":
      return t("[合并转发]", "[forwarded messages]");
    case "poke":
      return t(`[戳了戳 ${segment.target}]`, `[pokes ${segment.target}]`);
    case "described":
      return `[${segment.text}]`;
    case "unknown":
      return `[${segment.kind}]`;
  }
}

/**
 * What happened to a member.
 * @param {MemberEvent} event
 */
export function happening(event) {
  const asked = "asked_by" in event ? t(`（应 ${event.asked_by} 的要求）`, ` at the request of ${event.asked_by}`) : "";
  switch (event.kind) {
    case "joined":
      return event.by ? t(`经 ${event.by} 加入了群`, `joined through ${event.by}`) : t("加入了群", "joined");
    case "left":
      return event.by ? t(`被 ${event.by} 移出了群`, `was removed by ${event.by}`) : t("退出了群", "left");
    case "muted":
      if (!event.minutes) return t("被解除禁言", "was unmuted") + asked;
      return t(`被禁言 ${event.minutes} 分钟`, `was muted for ${event.minutes} min`) + asked;
    case "removed":
      return t("被移出了群", "was removed") + asked;
    case "taken_back":
      return t("的一条消息被撤回", "had a message taken back") + asked;
  }
}

/** @param {Excerpt & Partial<Pick<Message, "origin">>} line */
export const oneLine = ({ sender, segments, origin }) =>
  origin?.event ? `${sender.name || sender.id} ${happening(origin.event)}` : `${sender.name}: ${segments.map(plain).join("")}`;

/**
 * Only liao's own copy is shown: a link from the message would tell its host who is looking.
 * @param {Attachment & Segment} media
 */
function attachment(media) {
  const placeholder = h("span", "muted", plain(media));
  if (!media.stored) return placeholder;
  const src = url(`/media/${media.stored.hash}`);
  const element =
    media.kind === "image"
      ? h("img", { src, alt: plain(media), loading: "lazy", className: media.sticker ? "sticker" : "" })
      : h(media.kind, { src, controls: true, preload: "none" });
  const shown = media.kind === "audio" && media.summary ? h("div", {}, element, h("div", "muted", media.summary)) : element;
  element.onerror = () => shown.replaceWith(placeholder);
  return shown;
}

/**
 * @param {Segment[]} segments
 * @param {RegExp} [marked] What to highlight, as its one group.
 * @returns {(Node | string)[]}
 */
export function content(segments, marked) {
  return segments.flatMap((segment) => {
    if (segment.type === "text") return marked ? segment.text.split(marked).map((part, n) => (n % 2 ? h("mark", {}, part) : part)) : segment.text;
    if (segment.type === "media") return attachment(segment);
    if (segment.type === "quote") return segment.original ? h("blockquote", {}, oneLine(segment.original)) : "";
    if (segment.type === "forward" && segment.messages.length) {
      const lines = segment.messages.map((line) => h("p", {}, h("b", {}, `${line.sender.name}: `), content(line.segments)));
      return h("details", {}, h("summary", {}, plain(segment)), lines);
    }
    return h("span", segment.type.startsWith("at") ? "mention" : "muted", plain(segment));
  });
}
