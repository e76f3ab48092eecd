//! Why something was not done to a base, in Chinese and English.

use std::{fmt, io, path::Path};

use liao_core::{
    catalogue::{Language, Localize},
    host::{FetchError, Unreadable},
    routes::StatusCode,
    store::StoreError,
};

pub(super) type Result<T, E = KnowledgeError> = std::result::Result<T, E>;

/// Why something was not done to a base.
#[derive(Debug)]
#[expect(missing_docs, reason = "each one's words below say it all")]
pub enum KnowledgeError {
    BadBaseName(String),
    BadFileName(String),
    NoSuchBase(String),
    NoSuchFile(String),
    NameTaken(String),
    NothingToAdd(String),
    HoldsTheBases(String),
    TooManyFiles(usize),
    BrokenUpload,
    Unreadable(String, Unreadable),
    Fetch(String, FetchError),
    Status(String, u16),
    Disk(String, io::Error),
    Store(StoreError),
}

impl KnowledgeError {
    /// Names the path that an error of the disk is about.
    pub(super) fn about(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::Disk(path.display().to_string(), error)
    }

    pub(super) fn status(&self) -> StatusCode {
        match self {
            Self::NoSuchBase(_) | Self::NoSuchFile(_) => StatusCode::NOT_FOUND,
            Self::NameTaken(_) => StatusCode::CONFLICT,
            Self::Disk(..) | Self::Store(_) => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::BAD_REQUEST,
        }
    }
}

impl Localize for KnowledgeError {
    fn localize(&self, language: Language) -> String {
        let (chinese, english) = match self {
            Self::BadBaseName(name) => (
                format!("“{name}”不能作知识库的名字：请用 faq 这样的文件夹名，不带斜杠，不以点开头"),
                format!(
                    "`{name}` cannot name a base: use a folder's name such as faq, without a slash or a leading dot"
                ),
            ),
            Self::BadFileName(name) => (
                format!("“{name}”不能作文件名：隐藏文件和临时文件不会被读取"),
                format!("`{name}` cannot name a file: hidden and temporary files are not read"),
            ),
            Self::NoSuchBase(name) => {
                (format!("没有叫“{name}”的知识库"), format!("there is no knowledge base `{name}`"))
            }
            Self::NoSuchFile(name) => (format!("知识库里没有“{name}”"), format!("the base has no `{name}`")),
            Self::NameTaken(name) => (
                format!("知识库里已有另一个“{name}”，请改名或选择替换"),
                format!("the base already has a different `{name}`; rename the new one, or choose to replace it"),
            ),
            Self::NothingToAdd(path) => (format!("{path} 里没有可添加的文件"), format!("{path} holds no file to add")),
            Self::HoldsTheBases(path) => (
                format!("{path} 包含 liao 自己的文件夹，里面有密钥；请只添加放文档的文件夹"),
                format!("{path} holds liao's own folder, with its keys; add only a folder of documents"),
            ),
            Self::TooManyFiles(most) => {
                (format!("一个知识库最多 {most} 个文件"), format!("a base holds at most {most} files"))
            }
            Self::BrokenUpload => (
                "上传的内容不完整，请重新上传".into(),
                "a part of the upload is missing or malformed; start it again".into(),
            ),
            Self::Unreadable(address, Unreadable::Empty) => (
                format!("{address} 没有文字，可能要运行 JavaScript 才显示；请在浏览器里存成 PDF 或网页文件再添加"),
                format!("{address} has no text, and may need JavaScript; save it from a browser, and add that file"),
            ),
            Self::Unreadable(name, why) => {
                (format!("{name}：{}", why.localize(language)), format!("{name}: {}", why.localize(language)))
            }
            Self::Fetch(address, FetchError::Refused(why)) => (
                format!("不允许访问 {address}（{why}）。自己网络里的网站要先写进 [fetch] 的 allow_hosts"),
                format!(
                    "{address} may not be fetched ({why}); list a site of your own network in allow_hosts under [fetch]"
                ),
            ),
            Self::Fetch(address, error) => {
                (format!("抓取 {address} 失败：{error}"), format!("cannot fetch {address}: {error}"))
            }
            Self::Status(address, status) => {
                (format!("{address} 返回了 HTTP {status}"), format!("{address} answered with HTTP {status}"))
            }
            Self::Disk(path, error) if error.kind() == io::ErrorKind::NotFound => {
                (format!("找不到 {path}"), format!("{path} does not exist"))
            }
            Self::Disk(path, error) => (format!("无法读写 {path}：{error}"), format!("cannot use {path}: {error}")),
            Self::Store(error) => (format!("数据库出错：{error}"), error.to_string()),
        };
        language.pick(chinese, english)
    }
}

impl fmt::Display for KnowledgeError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.localize(Language::En))
    }
}

impl std::error::Error for KnowledgeError {}

impl From<StoreError> for KnowledgeError {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}
