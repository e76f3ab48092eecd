//! What `/persona` says.

use liao_core::{
    catalogue::{Language, Localize},
    services::PersonaChoice,
};

pub(crate) enum PersonaLine<'a> {
    InForce { name: &'a str, text: &'a str },
    HowToChoose,
    EmptyLibrary,
    Entry { number: usize, choice: &'a PersonaChoice, is_in_force: bool },
    More(usize),
    Chosen(&'a PersonaChoice),
    Described,
    Restored,
    NotFound,
    NoSuchName,
}

impl Localize for PersonaLine<'_> {
    fn localize(&self, language: Language) -> String {
        let fixed = |chinese: &str, english: &str| language.pick(chinese, english).to_owned();
        match self {
            Self::InForce { name, text } => {
                language.pick(format!("当前人设：{name}\n{text}"), format!("Persona: {name}\n{text}"))
            }
            Self::HowToChoose => fixed(
                "发 /persona 加序号或名字来切换，/persona default 恢复默认：",
                "Pick one with /persona and its number or name; /persona default goes back:",
            ),
            Self::EmptyLibrary => fixed(
                "还没有别的人设。可以在控制台上传角色卡，把文件放进 personas/，或发 /persona 加一段描述。",
                "There are no other personas yet. Upload a card in the dashboard, put a file into personas/, or send \
                /persona with a description.",
            ),
            Self::Entry { number, choice, is_in_force } => {
                let mark = if *is_in_force { language.pick(" ← 当前", " ← in use") } else { "" };
                format!("{number}. {}{mark}", label(choice))
            }
            Self::More(count) => {
                language.pick(format!("还有 {count} 个，见控制台。"), format!("The dashboard shows {count} more."))
            }
            Self::Chosen(PersonaChoice { name: Some(name), aliases, .. }) => {
                // Nobody types the subtitle of `雷电将军（原神）`.
                let short = aliases.iter().find(|alias| name.starts_with(alias.as_str())).unwrap_or(name);
                language.pick(
                    format!("已换成人设 {name}，在这里叫我「{short}」就行。"),
                    format!("The persona is now {name}. Call me {short} here."),
                )
            }
            Self::Chosen(PersonaChoice { file, .. }) => {
                language.pick(format!("已换成人设 {file}。"), format!("The persona is now {file}."))
            }
            Self::Described => fixed(
                "已把你写的这段话用作人设。/persona default 恢复默认。",
                "What you wrote is now the persona. /persona default goes back.",
            ),
            Self::Restored => fixed("已恢复默认人设。", "The default persona is back."),
            Self::NoSuchName => fixed(
                "没有叫这个名字的人设。想自己描述一个，请写成一句话，如 /persona 你是一只橘猫",
                "No persona has that name. To describe one, write a sentence, such as /persona You are a cat.",
            ),
            Self::NotFound => fixed(
                "personas/ 里没有这个人设（须是 UTF-8 文本，或带角色卡数据的 PNG、JSON）。",
                "There is no such persona in personas/ (it must be UTF-8 text, or a PNG or JSON with a card in it).",
            ),
        }
    }
}

fn label(choice: &PersonaChoice) -> String {
    choice.name.as_ref().map_or_else(|| choice.file.clone(), |name| format!("{name} ({})", choice.file))
}
