//! The words for why a file was not read.

use std::fmt;

use crate::{
    catalogue::{Language, Localize},
    host::{MAX_DOCUMENT_BYTES, MAX_DOCUMENT_TEXT_BYTES, Unreadable},
};

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.localize(Language::En))
    }
}

impl Localize for Unreadable {
    fn localize(&self, language: Language) -> String {
        let pick = |chinese: &str, english: &str| language.pick(chinese, english).to_owned();
        match self {
            Self::TooLarge => {
                let most = MAX_DOCUMENT_BYTES / 1_000_000;
                language
                    .pick(format!("文件超过了 {most} MB 的上限"), format!("the file is over the limit of {most} MB"))
            }
            Self::TooMuchText => {
                let most = MAX_DOCUMENT_TEXT_BYTES / 1_000_000;
                language.pick(
                    format!("文件里的文字超过了 {most} MB 的上限，请拆成几个文件"),
                    format!("the file's text is over the limit of {most} MB; split it into several files"),
                )
            }
            Self::NotADocument => pick(
                "不是能读的文档；能读 PDF、Word、Excel、PowerPoint、EPUB、网页和文本文件",
                "it is not a readable kind of file; PDF, Word, Excel, PowerPoint, EPUB, HTML and text are",
            ),
            Self::Damaged => pick("文件已损坏或不完整", "the file is damaged or incomplete"),
            Self::Encrypted => pick("文件已加密，请去掉密码后再试", "the file is encrypted; remove its password first"),
            Self::Scanned => pick(
                "文件是扫描件或只有图片，没有可提取的文字",
                "the file is a scan or holds only pictures, so it has no text to extract",
            ),
            Self::Garbled => pick(
                "文件的字体没有标明对应的文字，提取出来是乱码",
                "the file's fonts do not say which characters they draw, so its text comes out garbled",
            ),
            Self::Empty => pick("文件里没有文字", "the file holds no text"),
            Self::TooComplex => pick(
                "文件太复杂，读取所需的时间或内存超过了上限",
                "the file is too complex: reading it takes more time or memory than is allowed",
            ),
            Self::ReaderFailed => pick(
                "读取文件的程序没能启动，原因见 liao 的日志",
                "the program that reads files did not start; liao's log has the cause",
            ),
        }
    }
}
