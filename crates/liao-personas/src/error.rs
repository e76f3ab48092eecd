//! Why a file is no persona.

use liao_core::catalogue::{Language, Localize};

/// Why a file is no persona. Its words follow the file's name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum BadPersona {
    /// There is no such file.
    Missing,
    /// The system cannot read it, for this reason.
    Unreadable(String),
    /// It, or the card in it, is past a limit.
    TooLarge {
        /// The limit.
        megabytes: usize,
    },
    /// It describes nothing.
    Empty,
    /// It is neither UTF-8 nor a kind of file that is known.
    NotUtf8,
    /// It is a PNG picture with no card in it.
    NoCardInPicture,
    /// It is a PNG picture that cannot be read to its end.
    DamagedPicture,
    /// It is a picture of a kind that holds no cards.
    OtherPicture,
    /// It is a ZIP archive, such as a `.charx`.
    Archive,
    /// It was meant as a card, and its JSON breaks off at this line.
    BrokenJson {
        /// Counted from 1.
        line: usize,
    },
    /// It is JSON, but no card. Only an upload is refused for that.
    NotACard,
    /// Its lorebook has more regular expressions than this.
    TooManyPatterns(usize),
}

impl Localize for BadPersona {
    fn localize(&self, language: Language) -> String {
        let fixed = |chinese: &str, english: &str| language.pick(chinese, english).to_owned();
        match self {
            Self::Missing => fixed("不存在", "does not exist"),
            Self::Unreadable(why) => fixed("无法读取：", "cannot be read: ") + why,
            Self::TooLarge { megabytes } => {
                language.pick(format!("超过了 {megabytes} MB"), format!("is larger than {megabytes} MB"))
            }
            Self::Empty => fixed("里没有任何角色描述", "is empty"),
            Self::NotUtf8 => fixed(
                "不是 UTF-8 文本；请用 UTF-8 编码重新保存",
                "is not UTF-8 text; save it again with the encoding UTF-8",
            ),
            Self::NoCardInPicture => fixed(
                "只是一张图片，里面没有角色卡。QQ 和修图软件会去掉卡里的数据，请使用原始文件",
                "is only a picture, with no character card in it. Chat apps and editors strip a card's data, so use \
                the original file",
            ),
            Self::DamagedPicture => {
                fixed("是损坏或不完整的 PNG；请重新下载", "is a damaged or incomplete PNG; download it again")
            }
            Self::OtherPicture => fixed(
                "是图片，但不是 PNG；角色卡须是原始的 PNG 或 JSON 文件",
                "is a picture but not a PNG; a character card must be the original PNG or JSON file",
            ),
            Self::Archive => fixed(
                "是压缩包（如 .charx 或 .docx）；请把角色卡导出为 PNG 或 JSON",
                "is an archive, such as a .charx or a .docx; export the card as PNG or JSON",
            ),
            Self::BrokenJson { line } => language.pick(
                format!("是角色卡，但 JSON 在第 {line} 行有错或不完整"),
                format!("is a character card whose JSON is wrong or cut off at line {line}"),
            ),
            Self::NotACard => fixed(
                "是 JSON，但不是角色卡；世界书和预设不能单独使用",
                "is JSON but no character card; a lorebook or a preset cannot be used by itself",
            ),
            Self::TooManyPatterns(most) => language.pick(
                format!("的世界书里正则表达式超过了 {most} 个"),
                format!("has more than {most} regular expressions in its lorebook"),
            ),
        }
    }
}
