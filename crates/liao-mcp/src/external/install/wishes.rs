//! What a plugin asks for, in words for the operator who decides.

use std::path::Path;

use liao_core::{
    catalogue::{Language, Localize},
    services::ApiScope,
};

use super::packages::Packages;
use crate::external::manifest::{HookEntry, Manifest, Point};

/// One thing that a plugin asks for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Wish(Kind);

#[derive(Debug, Clone, PartialEq, Eq)]
enum Kind {
    Program(String),
    Packages(Packages),
    Command(String),
    EveryMessage,
    /// Those that match this filter.
    SomeMessages(String),
    Notices,
    Runs,
    Guard,
    Segments(String),
    Cron {
        when: String,
        lines: usize,
    },
    Api(ApiScope),
    Action(String),
}

/// All that the plugin in `folder` asks for.
pub fn of(manifest: &Manifest, folder: &Path) -> Vec<Wish> {
    let mut kinds = vec![Kind::Program(manifest.command.join(" "))];
    kinds.extend(Packages::of(manifest, folder).into_iter().map(Kind::Packages));
    kinds.extend(manifest.commands.iter().map(|command| Kind::Command(command.name.clone())));
    kinds.extend(manifest.hooks.iter().map(of_hook));
    kinds.extend(manifest.hooks.iter().filter(|hook| hook.guard).map(|_| Kind::Guard));
    kinds.extend(manifest.parsers.iter().map(|parser| Kind::Segments(parser.segment.clone())));
    kinds.extend(manifest.cron.iter().map(|entry| Kind::Cron { when: entry.when.to_string(), lines: entry.lines }));
    kinds.extend(manifest.api.iter().copied().map(Kind::Api));
    kinds.extend(manifest.actions.iter().cloned().map(Kind::Action));
    let is_first = |(place, kind): &(usize, &Kind)| !kinds[..*place].contains(kind);
    kinds.iter().enumerate().filter(is_first).map(|(_, kind)| Wish(kind.clone())).collect()
}

fn of_hook(hook: &HookEntry) -> Kind {
    let filters: Vec<_> = hook.keywords.iter().chain(&hook.regex).map(ToString::to_string).collect();
    match hook.event {
        Point::Message if filters.is_empty() => Kind::EveryMessage,
        Point::Message => Kind::SomeMessages(filters.join(", ")),
        Point::Notice => Kind::Notices,
        Point::Run(_) => Kind::Runs,
    }
}

impl Localize for Wish {
    fn localize(&self, language: Language) -> String {
        let fixed = |chinese: &str, english: &str| language.pick(chinese, english).to_owned();
        match &self.0 {
            Kind::Program(command) => language.pick(
                format!("运行 `{command}`，它可以联网，也能读取这台机器上 liao 主目录以外的文件"),
                format!("run `{command}`, which can use the network and read this machine outside liao's home"),
            ),
            Kind::Packages(packages) => language.pick(
                format!("安装 {} 里的软件包", packages.file()),
                format!("install the packages in {}", packages.file()),
            ),
            Kind::Command(name) => language.pick(format!("回答命令 /{name}"), format!("answer the command /{name}")),
            Kind::EveryMessage => fixed("读取、改写或拦下每一条消息", "read, change or hold back every message"),
            Kind::SomeMessages(filter) => language.pick(
                format!("读取、改写或拦下符合 {filter} 的消息"),
                format!("read, change or hold back the messages that match {filter}"),
            ),
            Kind::Notices => fixed("得知进群、退群、申请等通知", "hear of joins, leaves, requests and other notices"),
            Kind::Runs => {
                fixed("读取并改写给模型的对话和模型的回答", "read and change what the model is shown and answers")
            }
            Kind::Guard => fixed("在它出故障时让机器人停止回答", "stop the bot's answers while it is out of order"),
            Kind::Segments(kind) => {
                language.pick(format!("解析消息里的 {kind}"), format!("read the `{kind}` parts of messages"))
            }
            Kind::Cron { when, lines: 0 } => {
                language.pick(format!("定时运行（{when}）"), format!("run at set times ({when})"))
            }
            Kind::Cron { when, lines } => language.pick(
                format!("定时运行（{when}），每次读取最多 {lines} 条消息"),
                format!("run at set times ({when}), and read up to {lines} messages each time"),
            ),
            Kind::Api(ApiScope::Read) => {
                fixed("读取所有会话的消息、笔记和用量", "read every chat's messages, notes and usage")
            }
            Kind::Api(ApiScope::Send) => fixed("向任何会话发消息", "send messages to any chat"),
            Kind::Api(ApiScope::Wake) => {
                fixed("唤醒任何会话，并往提示词里加内容", "wake any chat, and add to its prompt")
            }
            Kind::Api(ApiScope::Kv) => fixed("在数据库里保存自己的数据", "keep values of its own in the database"),
            Kind::Api(ApiScope::Sessions) => {
                fixed("自己和机器人对话，费用由你承担", "hold conversations with the bot, at your cost")
            }
            Kind::Api(ApiScope::Model) => fixed("调用模型，费用由你承担", "call your models, at your cost"),
            Kind::Api(ApiScope::Platform) => fixed("调用平台的接口", "call the platform's own actions"),
            Kind::Action(name) => {
                language.pick(format!("以机器人的账号调用 {name}"), format!("call `{name}` as the bot's account"))
            }
        }
    }
}
