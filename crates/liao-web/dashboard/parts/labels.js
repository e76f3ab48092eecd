// What settings and plugins are called. One that is not listed shows its key and the description in its schema.

import { t } from "../lib/language.js";

const unlimited = t("0 表示不限", "0 means no limit");
const lines = t("每行一个", "One on each line");
const ids = t("用空格分开，如 20001 telegram:12345", "Separated by spaces, such as 20001 telegram:12345");
const ownBudget = t("留空则按“限额”里的设置；0 表示不限", "If empty, as under Limits; 0 means no limit");
const likeActor = t("留空则使用对话模型", "If empty, the talking model");

/**
 * A label and a line of help, by key within its table.
 * @type {Record<string, string[] | undefined>}
 */
export const SETTINGS = {
  name: [t("名字", "Name"), t("人设有自己的名字时，用人设的", "A persona with a name of its own goes by that")],
  aliases: [t("别名", "Other names"), lines],
  language: [t("命令和提示的语言", "Language of commands")],
  time_zone: [t("时区", "Time zone"), t("如 Asia/Shanghai；留空跟随系统，系统是 UTC 的中文机器人用北京时间", "Such as Europe/Berlin; else the system's, or Beijing time for a Chinese bot on UTC")],
  admins: [t("管理员", "Admins"), ids],

  mode: [t("模式", "Mode")],
  actor_task_name: [t("模型", "Model")],
  shadow: [t("影子模式", "Shadow mode"), t("主动发言只显示在这里，不发到群里；叫到它时照常回答", "Unprompted remarks appear only here; those who address it are still answered")],
  "follow_ups.enable": [t("接话不用 @", "Follow-ups need no @"), t("接着它的话说，它就会回", "It answers those who go on talking to it")],
  "talkativeness.unprompted_per_hour": [t("每小时主动发言", "Unprompted an hour"), t("0 表示从不插话", "0 means never")],
  "talkativeness.max_share": [t("发言占比上限", "Largest share of the talk"), t("0 到 1", "From 0 to 1")],
  "talkativeness.quiet_hours": [t("安静时段", "Quiet hours"), t("如 23:00-07:00", "Such as 23:00-07:00")],
  enable_sub_agent_collaboration: [t("允许子代理", "Sub-agents")],
  enable_cooldown: [t("结束对话后休息", "Rest after ending a talk")],
  native_multimodal: [t("把图片直接给模型看", "Show pictures to the model")],
  voice_replies: [t("用语音回语音", "Answer voice by voice"), t("需要“发语音”的模型", "Needs a model for speaking")],
  enable_llm_stream: [t("流式回复", "Stream replies")],
  wake_prefixes: [t("唤醒前缀", "Wake prefixes"), lines],
  knowledge: [t("知识库", "Knowledge bases"), lines],
  welcome: [t("入群欢迎语", "Greeting for newcomers"), t("可用 {at}、{name}、{group}；留空则不欢迎", "May hold {at}, {name} and {group}; empty means none")],
  welcome_in_persona: [t("用人设的口吻欢迎", "Greet in the persona's words"), t("由模型来写，欢迎语是它要传达的意思", "The model writes it, and gets the greeting's gist across")],
  working_sign_seconds: [t("几秒没答完就显示“正在处理”", "Seconds until it shows that it is working"), t("0 表示不显示", "0 means never")],
  debounce_ms: [t("合并连发消息", "Merge quick messages"), t("间隔毫秒数", "Milliseconds apart")],
  learn: [t("从聊天中学习", "Learn from the talk"), t("记住群友说的自己的事，以及群里的梗和说法", "What people say of themselves, and the group's slang")],
  history_lines: [t("带上的群聊行数", "Overheard lines as context")],
  "split.enable": [t("分条发送", "Split long answers")],
  "typing.enable": [t("模拟打字时间", "Take time to type")],

  enable: [t("启用限额", "Limits are on"), t("关闭后名单和屏蔽词仍然有效", "The lists hold either way")],
  daily_cost: [t("每日费用", "Cost a day"), unlimited],
  "chats.daily_cost": [t("每日费用", "Cost a day"), ownBudget],
  "chats.daily_tokens": [t("每日 token", "Tokens a day"), ownBudget],
  chat_daily_cost: [t("每个会话每日费用", "Cost a day for each chat"), unlimited],
  strangers_share: [
    t("陌生人最多用掉预算的比例", "Share of the budget for strangers"),
    t("0 到 1。指官方机器人、Telegram 和 Satori 上没有单独设置过的会话", "From 0 to 1. Chats on QQ's official API, Telegram and Satori that have no settings of their own"),
  ],
  learning_share: [t("学习最多用掉预算的比例", "Share of the budget for learning"), t("0 到 1", "From 0 to 1")],
  user_daily_cost: [t("每人每日费用", "Cost a day for each person"), unlimited],
  daily_tokens: [t("每日 token", "Tokens a day"), unlimited],
  chat_daily_tokens: [t("每个会话每日 token", "Tokens a day for each chat"), unlimited],
  user_daily_tokens: [t("每人每日 token", "Tokens a day for each person"), unlimited],
  daily_pictures: [t("每日画图张数", "Pictures a day"), unlimited],
  user_daily_pictures: [t("每人每日画图张数", "Pictures a day for each person"), unlimited],
  daily_speech_chars: [t("每日语音字数", "Spoken characters a day"), unlimited],
  user_daily_speech_chars: [t("每人每日语音字数", "Spoken characters a day for each person"), unlimited],
  user_per_minute: [t("每人每分钟回答数", "Answers a minute for each person"), unlimited],
  chat_per_minute: [t("每个会话每分钟回答数", "Answers a minute for each chat"), unlimited],
  sends_per_minute: [t("每个账号每分钟发送数", "Sends a minute for each account"), unlimited],
  loop_guard_turns: [t("连续回答同一人几次后不再引用", "Answers in a row before quoting stops"), t("防止机器人互聊", "Stops bot loops")],
  max_age_minutes: [t("不再回复多少分钟前的消息", "Minutes until a message is too old"), unlimited],
  allow_groups: [t("只服务这些群", "Only these groups"), ids],
  deny_groups: [t("不服务这些群", "Never these groups"), ids],
  allow_users: [t("只理这些人", "Only these people"), ids],
  deny_users: [t("不理这些人", "Never these people"), ids],
  blocked_words: [t("屏蔽词", "Blocked words"), lines],
  trace_days: [t("运行记录保留天数", "Days to keep traces"), unlimited],

  actor: [
    t("对话", "Talking"),
    t("首选的模型出错时，依次改用备用的", "If the first one fails, the fallbacks are tried in order"),
  ],
  gate: [t("判断是否插话", "Judging whether to join in"), likeActor],
  worker: [t("子代理", "Sub-agents"), likeActor],
  utility: [t("摘要", "Summaries"), likeActor],
  learning: [t("学习群友和群里的说法", "Learning about people and groups"), t("留空则同“摘要”", "Empty: as for summaries")],
  vision: [t("描述图片", "Describing pictures")],
  voice: [t("语音转文字", "Transcribing voice")],
  embedding: [t("语义搜索", "Search by meaning")],
  rerank: [t("知识库重排", "Reranking passages")],
  image: [t("画图、改图", "Drawing and changing pictures")],
  speech: [t("发语音", "Speaking")],
};

/** @type {Record<string, string | undefined>} */
export const CHOICES = {
  assistant: t("助手：叫到才答", "Assistant: when asked"),
  companion: t("群友：自己插话", "Companion: joins in"),
  actor: t("默认的对话模型", "The bot's talking model"),
  zh: "中文",
  en: "English",
};

/** @type {Record<string, string | undefined>} */
export const PLUGINS = {
  actions: t("发言、等待、结束对话", "Speaking, waiting and ending a talk"),
  agents: t("把耗时的事交给子代理", "Hands long work to sub-agents"),
  alerts: t("掉线时通过 webhook 报警", "Calls a webhook when a connection is lost"),
  commands: t("/help、/why 等聊天命令", "Chat commands such as /help and /why"),
  compaction: t("把过长的上下文压成摘要", "Summarises a context that grows too long"),
  documents: t("读聊天里发的文件", "Reads the files that people post"),
  drawing: t("画图，发送工具返回的图片", "Draws, and sends the pictures that tools return"),
  external: t("加载 plugins/ 里的外部插件", "Loads the plugins in plugins/"),
  more_admins: t("用 /admin 获取新的管理员口令", "Gives an admin another one-time code, with /admin"),
  first_admin: t("用一次性口令认领管理员", "Makes whoever sends the one-time code an admin"),
  history: t("按时间段翻看、总结聊天记录", "Reads and digests a span of a chat's past"),
  intents: t("按话题追加提示", "Adds guidance by topic"),
  knowledge: t("照着知识库回答", "Answers from knowledge bases"),
  mcp: t("连接 MCP 服务器", "Connects to MCP servers"),
  media: t("看图、听语音", "Pictures and voice"),
  memes: t("收藏并发送表情包", "Collects and sends stickers"),
  memory: t("笔记、学习与聊天记录搜索", "Notes, learning, and searching the log"),
  moderation: t("应群主或管理员的要求禁言、踢人、撤回", "Mutes, removes and takes back when a group's admins ask"),
  onebot: t("解析 QQ 的事件和消息", "Reads QQ's events and messages"),
  qq_tools: t("戳一戳、撤回等 QQ 操作", "Pokes, recalls and other QQ actions"),
  reactions: t("给消息贴表情", "Reacts to messages with an emoji"),
  requests: t("好友申请、邀请和入群申请", "Friend requests, invitations and requests to join"),
  schedules: t("提醒与定时任务", "Reminders and scheduled tasks"),
  settings: t("让命令和控制台修改设置", "Lets commands and this page change settings"),
  skills: t("用得上时才读的技能说明", "Instructions that are loaded when a task calls for them"),
  speech: t("发语音", "Sends voice messages"),
  system_tools: t("文件与命令行；只能在 liao.toml 里开启", "Files and a shell; only liao.toml can switch it on"),
  web_search: t("搜索和阅读网页", "Searches and reads the web"),
  welcome: t("欢迎新成员", "Greets newcomers"),
};

/**
 * Plugins' settings in Chinese. Their schemas describe them in English.
 * @type {Record<string, string | undefined>}
 */
export const PLUGIN_SETTINGS_ZH = {
  "agents.per_chat": "每个会话同时运行的上限",
  "agents.total": "同时运行的总上限",
  "agents.max_depth": "最多几层",
  "agents.max_turns": "每个任务最多调用几次模型",
  "agents.max_minutes": "每个任务最多几分钟",
  "compaction.compact_at": "上下文超过多少 token 时压缩；0 表示窗口满了才压缩",
  "compaction.keep_count": "保留原文的最新消息数",
  "compaction.summary_share": "摘要最多占对话空间的比例",
  "compaction.with_persona": "写摘要时带上人设",
  "compaction.ahead": "空闲时提前准备摘要",
  "documents.max_tokens": "文件内容最多占每次请求的多少 token",
  "history.digest_daily_tokens": "每个会话每天最多新总结多少 token 的聊天记录；普通成员每人可用一半",
  "media.fetch_seconds": "等附件下载的秒数",
  "media.caption_seconds": "等图片描述或语音转写的秒数",
  "memes.allow_photos": "也收藏普通图片（只在原会话里用）",
  "memes.collect_after": "群里至少两人共发过几次就自动收藏（2 到 8；0 表示不自动收藏）",
  "memes.max_stickers": "表情总数上限",
  "memes.max_per_chat": "每个会话最多收藏几个",
  "memes.listed": "提示词里列出几个",
  "memory.recall_results": "一次回忆最多返回几条",
  "memory.min_similarity": "语义搜索的最低相似度",
  "memory.embed_per_run": "每次运行后最多为几条消息生成向量",
  "memory.notes_per_person": "每人在一个会话里最多留几条笔记",
  "memory.lull_seconds": "安静多少秒后开始学习",
  "memory.facts_per_person": "每人在一个会话里最多学几条",
  "memory.shown_note_chars": "每次给模型看多少字的笔记",
  "qq_tools.max_file_mb": "收发文件的大小上限（MB）",
  "reactions.for_assistants": "助手模式也可以贴表情",
  "schedules.per_chat": "每个会话的日程上限",
  "schedules.per_person": "每人在一个会话里的日程上限",
  "schedules.min_interval_minutes": "重复日程的最短间隔（分钟）",
  "web_search.max_results": "给模型看几条结果",
  "web_search.read_page": "允许阅读网页",
  "web_search.read_any_address": "也读模型自己写出的网址（可能把聊天内容带出去）",
};

/**
 * What the built-in tools do, in Chinese. Their own descriptions are in English, for the model.
 * @type {Record<string, string | undefined>}
 */
export const TOOLS_ZH = {
  archive_meme: "把图片收藏为表情",
  bash: "在沙箱里运行命令",
  cancel_schedule: "取消提醒或定时任务",
  create_agent: "把任务交给子代理",
  delete_qq_message: "撤回自己发的消息",
  download_qq_file: "把聊天里的文件存到工作区",
  draw: "画图或改图",
  forget: "删除一条笔记",
  get_agent: "查看子代理的进展",
  kill_agent: "结束子代理",
  list_schedules: "查看这个会话的日程",
  mute_member: "应群主或管理员的要求禁言",
  pass_and_wait: "先不说话，等一等",
  query_qq_message_id: "查找消息的 ID",
  react: "给消息贴表情",
  read_document: "读聊天里发的文件",
  read_file: "读工作区里的文件",
  read_history: "翻看一段时间的聊天记录",
  read_image: "看工作区里的图片",
  read_page: "阅读网页",
  recall: "搜索笔记和聊天记录",
  remember: "记一条笔记",
  remove_member: "应群主或管理员的要求踢人",
  remove_meme_by_hash: "删除收藏的表情",
  replace: "修改工作区里的文件",
  schedule: "设置提醒或定时任务",
  search_knowledge: "搜索知识库",
  search_memes_by_tags: "按标签找表情",
  send_file_to_qq: "发送工作区里的文件",
  send_meme_to_qq: "发送表情",
  send_message_to_qq: "往指定的 QQ 会话发消息",
  send_picture: "发送工具返回的图片",
  send_poke: "戳一戳",
  send_text: "发言",
  send_voice: "发语音",
  stop_conversation: "结束对话",
  take_back_message: "应群主或管理员的要求撤回消息",
  use_skill: "读取一项技能的说明",
  web_search: "搜索网页",
  write: "在工作区里写文件",
};
