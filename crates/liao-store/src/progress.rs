//! News of work that can take minutes.

use std::{fmt, sync::Arc};

use parking_lot::Mutex;

/// Is told what is being done, and how many of how many units of that are done. A total of 0 is unknown.
pub type Progress = Arc<dyn Fn(Stage, u64, u64) + Send + Sync>;

/// A part of an upgrade, a backup or a restore.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "`Display` says what each is")]
pub enum Stage {
    CopyingBeforeUpgrade,
    UpgradingMessages,
    UpgradingTranscripts,
    CopyingDatabase,
    CheckingDatabase,
    Salvaging,
    Indexing,
    IndexingVectors,
    WritingDatabase,
    WritingMedia,
    WritingFiles,
    CheckingArchive,
    Unpacking,
    RestoringMedia,
    RestoringFiles,
}

/// In both languages, since a restore begins before there are any settings.
impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (chinese, english) = match self {
            Self::CopyingBeforeUpgrade => ("升级前复制数据库", "copying the database before the upgrade"),
            Self::UpgradingMessages => ("升级消息", "upgrading messages"),
            Self::UpgradingTranscripts => ("升级对话记录", "upgrading transcripts"),
            Self::CopyingDatabase => ("复制数据库", "copying the database"),
            Self::CheckingDatabase => ("检查数据库", "checking the database"),
            Self::Salvaging => {
                ("数据库已损坏，正在保存还能读出的内容", "the database is damaged; saving what can be read")
            }
            Self::Indexing => ("建立消息索引", "indexing messages"),
            Self::IndexingVectors => ("建立向量索引", "indexing vectors"),
            Self::WritingDatabase => ("写入数据库", "writing the database"),
            Self::WritingMedia => ("写入媒体", "writing media"),
            Self::WritingFiles => ("写入文件", "writing files"),
            Self::CheckingArchive => ("校验备份", "checking the archive"),
            Self::Unpacking => ("解包", "unpacking"),
            Self::RestoringMedia => ("恢复媒体", "restoring media"),
            Self::RestoringFiles => ("恢复文件", "restoring files"),
        };
        write!(f, "{chinese} ({english})")
    }
}

/// Has `write` write a line when a stage begins, and for each tenth of it.
pub fn progress_lines(write: impl Fn(&str) + Send + Sync + 'static) -> Progress {
    let last = Mutex::new(None);
    Arc::new(move |stage, done, total| {
        let percent = (done * 100).checked_div(total);
        let reached = Some((stage, percent.map(|percent| percent / 10)));
        if std::mem::replace(&mut *last.lock(), reached) != reached {
            write(&percent.map_or_else(|| stage.to_string(), |percent| format!("{stage} {percent}%")));
        }
    })
}

pub(crate) fn unreported() -> Progress {
    Arc::new(|_, _, _| ())
}
