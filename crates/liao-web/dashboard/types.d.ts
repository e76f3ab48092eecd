// What the API returns, as far as the dashboard reads it. /api/v1/openapi.json has it in full.

export type Page = (page: { params: string[]; signal: AbortSignal }) => Promise<Node>;

/** An account's, a person's or a message's id. It is only shown, compared and sent back. */
export type Id = number | string;

/** What the controls of a form hold, by their names. */
export type Values = Record<string, string | boolean>;

export interface ChatId {
  account: Id;
  key: string;
}
export interface ChatSummary extends ChatId {
  title: string | null;
  last: Message | null;
}
export interface Account {
  id: Id;
  nickname: string | null;
  platform: string;
  advice: string | null;
  connected: boolean;
  elsewhere: boolean;
  online: boolean | null;
  can_send: boolean | null;
  clock_skew_seconds: number | null;
  media_withheld: boolean | null;
  downstream: Downstream[];
}
export interface Downstream {
  name: string;
  state: "waiting" | "connected" | "unreachable" | "refused" | "stalled";
}
export interface Status {
  version: string;
  name: string;
  accounts: Account[];
  model: string | null;
  time_zone: string | null;
  store_problem: string | null;
  store_damaged: boolean;
}
export interface Setup {
  answered: boolean;
  refusal: string | null;
}
export interface SettingsProblems {
  mistake: string | null;
  awaiting_restart: string[];
  warnings: string[];
}
export interface Platforms {
  platforms: { kind: string; account: Id }[];
  onebot: boolean;
  admin_codes: { realm: string | null; code: string }[];
}
export interface Gateway {
  listen: string;
  loopback: boolean;
  token: string | null;
}

export interface Sender {
  id: Id;
  name: string;
  role: "member" | "admin" | "owner";
}
export interface Excerpt {
  sender: Sender;
  segments: Segment[];
}
export interface Attachment {
  kind: "image" | "audio" | "video";
  sticker: boolean;
  summary: string | null;
  stored: { hash: string } | null;
}
export type Segment =
  | { type: "text" | "described"; text: string }
  | { type: "at"; user: Id; name: string | null }
  | { type: "at_all" }
  | { type: "quote"; id: Id; original: Excerpt | null }
  | { type: "face" | "file"; name: string }
  | ({ type: "media" } & Attachment)
  | { type: "card"; title: string; description: string }
  | { type: "forward"; messages: Excerpt[] }
  | { type: "poke"; target: Id }
  | { type: "unknown"; kind: string };
export interface Why {
  summary: string;
  detail: string | null;
  setting: string | null;
}
export interface Explained {
  outcome: { kind: string; into?: number };
  why: Why;
  why_earlier?: Why[];
}
export interface Message extends Excerpt, Explained {
  chat: ChatId;
  seq: number;
  id: Id | null;
  at: string;
  origin: { kind: "person" | "simulated" | "bot" | "note" | "summary" | "event"; event?: MemberEvent };
  addressed: boolean;
  run: number | null;
  earlier?: { kind: string }[];
}
export interface Queued {
  id: number;
  segments: Segment[];
}
export interface Failure {
  chat: ChatId;
  seq: number;
  at: string;
  why: Why;
}

export type MemberEvent =
  | { kind: "joined" | "left"; by: Id | null }
  | { kind: "muted"; minutes: number; asked_by: Id }
  | { kind: "removed" | "taken_back"; asked_by: Id };
export interface WaitingRequest {
  id: string;
  chat: ChatId;
  chat_title: string | null;
  person: Id;
  name: string | null;
  asks: "friend" | "join" | "invitation";
  comment: string;
  at: string;
}

export interface Tokens {
  input: number;
  cached: number;
  output: number;
}
export type TraceStep =
  | { event: string }
  | { hook: { hook: string; changes: string[] } }
  | { model: { model: string; usage: Tokens; ms: number; error: string | null } }
  | { tool: { name: string; status: string; ms: number } };
export interface Run extends Explained {
  chat: ChatId;
  at: string;
  ms: number;
  steps: [number, TraceStep][];
}
export interface UsageRow {
  key: string;
  calls: number;
  failures: number;
  usage: Tokens;
  micros: number;
}
export interface Activity {
  hour: string;
  heard: number;
  sent: number;
}
export interface Budget {
  spent: { tokens: number; micros: number };
  max_tokens: number | null;
  max_micros: number | null;
  held_by_whole: boolean;
  unpriced: string[];
}

export interface Note {
  id: string;
  about: Id | null;
  about_name?: string | null;
  text: string;
}
export interface LearnedEntry extends Note {
  author: Id;
  at: string;
  learned: { kind: "fact" | "term" | "style"; term?: string; edited: boolean };
  said: { sender: { name: string }; text: string } | null;
}
export interface LearnedPage {
  total: number;
  entries: LearnedEntry[];
}
export interface Schedule {
  id: string;
  text: string;
  when: string;
  due: string;
}

export interface Agent {
  name: string;
  status: "running" | "finished" | "failed";
  activity: string[];
}
export interface Sticker {
  id: string;
  hash: string;
  description: string;
  tags: string[];
  chat: ChatId;
  sender: Id;
  shared: boolean;
  added: string;
  collected: boolean;
  sources: { at: string; sender: Id; name: string }[];
}

export interface Schema {
  type: string;
  enum?: string[];
  items?: Schema;
  description?: string;
  description_zh?: string;
  minimum?: number;
  maximum?: number;
  writeOnly?: boolean;
}
export interface Field {
  path: string[];
  schema: Schema;
  value: unknown;
  own: boolean;
}
export interface PersonaChoice {
  file: string;
  name: string | null;
  aliases: string[];
  tokens: number;
}
export interface Form {
  fields: Field[];
  persona: string;
  own_persona: boolean;
  persona_name: string | null;
  persona_aliases: string[];
  persona_voice: string | null;
  persona_is_card: boolean;
  persona_file: string | null;
  personas: PersonaChoice[];
  models: string[];
  plugins: Record<string, boolean>;
}
export interface Plugin {
  name: string;
  loaded: boolean;
  problem: string | null;
  components: string[];
}
export interface McpServer {
  name: string;
  starting: boolean;
  tools: string[];
  problem: string | null;
}
export interface Permission {
  name: string;
  plugin: string;
  description: string;
  rule: { level: string; private_only: boolean; white_list?: Id[] } | null;
  editable: boolean;
}
export interface Base {
  name: string;
  files: number;
  unread: number;
  passages: number;
  bytes: number;
  by_default: boolean;
  chats: string[];
}
export interface BaseFile {
  name: string;
  address: string | null;
  bytes: number;
  passages: number;
  reading: "under_way" | "whole" | "partly" | "failed";
  how: string;
}
export interface Passage {
  source: string;
  text: string;
  unasked?: boolean;
}
export interface Model {
  name: string;
  context_window?: number;
  max_tokens?: number;
  inputs?: string[];
  price?: { input: number; cached?: number | null; output: number; picture?: number; characters?: number };
}
export interface Provider {
  name: string;
  protocol: string;
  base_url: string;
  has_key?: boolean;
  models: Model[];
}
export interface Providers {
  providers: Provider[];
  presets: (Provider & { title: string })[];
}

export interface Replay {
  lines: number;
  days: number;
  answers: number;
  follow_ups: number;
  remarks: number;
  remarks_per_hour: number;
  judgings: number;
  guesses: number;
  tokens_per_day: number;
  micros_per_day: number;
  moments: { at: string; speaker: string; text: string; kind: "follow_up" | "remark"; reason: string }[];
}
