//! What can be wrong with a skill, in the operator's words.

use liao_core::catalogue::{Language, Localize};

use super::files::{FOLDER, Unreadable};

pub struct Problem {
    /// The skill's folder.
    pub name: String,
    pub fault: Fault,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Fault {
    Unreadable(Unreadable),
    NoFrontMatter,
    NotYaml {
        line: usize,
        words: String,
    },
    NoDescription,
    LongDescription {
        most: usize,
    },
    TooMany {
        most: usize,
    },
    /// Its `name` is missing, or not that of its folder. It loads all the same.
    OtherName,
}

impl Localize for Problem {
    fn localize(&self, language: Language) -> String {
        let Self { name, fault } = self;
        let pick = |chinese: &str, english: &str| language.pick(chinese, english).to_owned();
        let cause = match fault {
            Fault::OtherName => {
                return language.pick(
                    format!("技能 {FOLDER}/{name} 按文件夹名加载，SKILL.md 里应当写 `name: {name}`"),
                    format!("the skill {FOLDER}/{name} goes by its folder's name; SKILL.md should say `name: {name}`"),
                );
            }
            Fault::Unreadable(Unreadable::Missing) => pick("文件夹里没有 SKILL.md", "its folder has no SKILL.md"),
            Fault::Unreadable(Unreadable::NotText) => pick("SKILL.md 不是文本文件", "SKILL.md is not a text file"),
            Fault::Unreadable(Unreadable::TooLarge) => pick("SKILL.md 超过了 1 MB", "SKILL.md is over 1 MB"),
            Fault::Unreadable(Unreadable::Outside) => {
                pick("SKILL.md 无权读取，或者指向文件夹之外", "SKILL.md may not be read, or leads out of its folder")
            }
            Fault::Unreadable(Unreadable::Failed(words)) => {
                pick("无法读取 SKILL.md：", "cannot read SKILL.md: ") + words
            }
            Fault::NoFrontMatter => pick(
                "SKILL.md 的开头应当是夹在两行 --- 之间的 name 和 description",
                "SKILL.md must start with a name and a description between two lines of ---",
            ),
            Fault::NotYaml { line, words } => language.pick(
                format!("SKILL.md 第 {line} 行不是有效的 YAML：{words}"),
                format!("line {line} of SKILL.md is not valid YAML: {words}"),
            ),
            Fault::NoDescription => pick(
                "SKILL.md 缺少 description，模型靠它判断何时使用",
                "SKILL.md has no description, by which the model knows when to use it",
            ),
            Fault::LongDescription { most } => language
                .pick(format!("description 超过了 {most} 个字"), format!("its description is over {most} characters")),
            Fault::TooMany { most } => {
                language.pick(format!("最多只能有 {most} 个技能"), format!("there may be at most {most} skills"))
            }
        };
        language.pick(
            format!("技能 {FOLDER}/{name} 没有加载：{cause}"),
            format!("the skill {FOLDER}/{name} is not loaded: {cause}"),
        )
    }
}
