//! Tells the marks around words from the stars, tildes and backticks of sums, globs, masks and faces. In doubt a mark
//! stays: a stray star is ugly, but a missing one changes what was said.

use std::ops::Range;

/// What a clause can start after, or end before.
const PAUSES: &str = "，。：；！？、…—“”「」,.:;!?";
/// A word between stars is a file pattern after these.
const FILE_COMMANDS: &[&str] = &["ls", "rm", "cp", "mv", "cat", "grep", "find", "dir", "del"];
/// Those that masked names, such as `张**`, mostly start with.
const SURNAMES: &str = "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林高罗郑梁谢宋唐许韩邓冯曹彭曾肖田董潘袁蔡蒋余于杜叶程魏苏吕丁\
                        卢姚沈钟姜崔谭陆范汪廖石金韦贾夏邹熊孟秦邱侯江尹薛闫雷龙史陶贺毛郝顾龚邵钱戴严孔";

/// A stretch of the source with a mark at each end.
pub struct Marked<'a> {
    before: &'a str,
    inner: &'a str,
    after: &'a str,
}

impl<'a> Marked<'a> {
    /// All of the `mark`s at the ends of `range` count as its marks, those of the markup around it too.
    pub fn new(source: &'a str, range: &Range<usize>, mark: char) -> Self {
        Self {
            before: source[..range.start].trim_end_matches(mark),
            inner: source[range.clone()].trim_matches(mark),
            after: source[range.end..].trim_start_matches(mark),
        }
    }

    /// `*words*`, but not `长*宽*高`, `(*ω*)` or `ls *log*`.
    pub fn is_emphasis(&self) -> bool {
        let last_word = self.before.split_whitespace().next_back().unwrap_or_default();
        let is_pattern = FILE_COMMANDS.contains(&last_word) || (last_word.starts_with('-') && last_word.len() > 1);
        self.stands_apart() && self.inner.starts_with(char::is_alphanumeric) && !self.is_number() && !is_pattern
    }

    /// `~~words~~` at the end of a line, but not `好的~~马上来~~`. Where words follow, as in `~~周三~~ 周四`, only the
    /// marks tell which of them hold.
    pub fn is_struck_aside(&self) -> bool {
        let rest_of_line = self.after.split('\n').next().unwrap_or_default();
        self.before.chars().next_back().is_none_or(char::is_whitespace) && !rest_of_line.contains(char::is_alphanumeric)
    }

    /// Code, and not the text between two faces such as `` (´ω`) ``.
    pub fn is_code(&self) -> bool {
        let brackets = || self.inner.chars().filter(|c| "()（）".contains(*c));
        !(matches!(brackets().next(), Some(')' | '）')) && matches!(brackets().next_back(), Some('(' | '（')))
    }

    /// `**words**`, which in Chinese touches its neighbours, but not `2**3**2`, `a/**和b/**` or `张**和李**`.
    fn is_bold(&self) -> bool {
        let is_digit = |c: char| c.is_ascii_digit();
        let is_surname = |c: char| SURNAMES.contains(c);
        let is_operand = |c: char| c.is_alphanumeric() || ")]）".contains(c);
        let is_power = self.before.ends_with(is_operand)
            && self.inner.starts_with(is_digit)
            && self.inner.ends_with(is_operand)
            && self.after.starts_with(is_digit);
        let is_in_name = self.before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == ')')
            && self.inner.starts_with(|c: char| c.is_ascii());
        let is_glob = self.inner.starts_with('/') || (self.before.ends_with('/') && self.inner.ends_with('/'));
        let is_unpacking =
            self.inner.ends_with([',', '(']) && self.after.starts_with(|c: char| c.is_ascii_alphabetic());
        let is_mask = self.inner.starts_with(['，', '。', '、', '；', '！', '？', ','])
            || (self.before.ends_with(is_surname) && self.inner.ends_with(is_surname));
        let is_face = self.inner.chars().all(|c| c.is_ascii_punctuation());
        self.inner.trim() == self.inner && !(is_power || is_in_name || is_glob || is_unpacking || is_mask || is_face)
    }

    fn stands_apart(&self) -> bool {
        let is_gap = |c: char| c.is_whitespace() || PAUSES.contains(c);
        let goes_on = self.after.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_alphanumeric));
        self.before.chars().next_back().is_none_or(is_gap) && self.after.chars().next().is_none_or(is_gap) && !goes_on
    }

    /// As in a masked `***1234***`.
    fn is_number(&self) -> bool {
        self.inner.chars().all(|c| c.is_ascii_digit())
    }
}

/// The stars of bold text, outside `code`. CommonMark does not see bold where Chinese punctuation touches the stars,
/// as in `**注意：**别`, so they are paired here.
pub fn bold_marks(source: &str, code: &[Range<usize>]) -> Vec<[Range<usize>; 2]> {
    let mut code = code.iter().peekable();
    let mut marks = Vec::new();
    let mut opener: Option<Range<usize>> = None;
    for stars in rows_of_stars(source) {
        while code.next_if(|code| code.end <= stars.start).is_some() {}
        // A longer row masks something, as in `138****1234`.
        if !matches!(stars.len(), 2 | 3) || code.peek().is_some_and(|code| code.contains(&stars.start)) {
            continue;
        }
        let is_bold = |opener: &Range<usize>| {
            let marked = Marked::new(source, &(opener.start..stars.end), '*');
            !marked.inner.contains('\n') && marked.is_bold() && (opener.len() == 2 || marked.is_emphasis())
        };
        match opener.take().filter(is_bold) {
            Some(opener) if opener.len() == stars.len() => marks.push([opener, stars]),
            // The third star is emphasis, or a mask.
            Some(opener) => marks.push([opener.end - 2..opener.end, stars.end - 2..stars.end]),
            None => opener = Some(stars),
        }
    }
    marks
}

fn rows_of_stars(source: &str) -> impl Iterator<Item = Range<usize>> {
    let starts = source.match_indices('*').map(|(at, _)| at).filter(|&at| !source[..at].ends_with('*'));
    starts.map(|at| at..source.len() - source[at..].trim_start_matches('*').len())
}
