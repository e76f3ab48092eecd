//! What the chat is told in place of a picture.

use liao_core::catalogue::{Language, Localize};

#[derive(Clone, Copy)]
pub(crate) enum NoPicture {
    Failed,
    Filtered,
    BudgetSpent,
    NotDelivered,
    Interrupted,
}

impl Localize for NoPicture {
    fn localize(&self, language: Language) -> String {
        let (chinese, english) = match self {
            Self::Failed => ("抱歉，这张图没画出来。", "Sorry, I could not draw that."),
            Self::Filtered => {
                ("这张图没过内容审核，换个画法吧。", "A content filter refused that picture. Try another.")
            }
            Self::BudgetSpent => {
                ("今天的额度不够画这张图了，明天再来吧。", "Today's budget does not cover that picture.")
            }
            Self::NotDelivered => ("图画好了，但是发不出来。", "I drew the picture, but it could not be sent."),
            Self::Interrupted => (
                "画到一半被打断了，还要的话再跟我说一声。",
                "My drawing was interrupted. Ask again if you still want it.",
            ),
        };
        language.pick(chinese, english).to_owned()
    }
}
