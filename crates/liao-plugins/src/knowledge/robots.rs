//! What a site's `robots.txt` asks crawlers to leave alone.

use liao_core::host::{FetchRequest, Fetcher};
use url::{Position, Url};
use wildmatch::WildMatchPattern;

const MOST_BYTES: usize = 500_000;

/// The rules for every crawler, each with whether it allows.
#[derive(Default)]
pub(super) struct Robots(Vec<(String, bool)>);

impl Robots {
    pub async fn of(fetcher: &dyn Fetcher, site: &Url) -> Self {
        let address = format!("{}/robots.txt", site.origin().ascii_serialization());
        match fetcher.fetch(FetchRequest::get(address, MOST_BYTES)).await {
            Ok(answer) if answer.status == 200 => Self::read(&String::from_utf8_lossy(&answer.body)),
            _ => Self::default(),
        }
    }

    fn read(text: &str) -> Self {
        let mut rules = Vec::new();
        let mut applies = false;
        let mut is_naming = false;
        for (key, value) in text.lines().filter_map(|line| line.split('#').next()?.split_once(':')) {
            let key = key.trim().to_ascii_lowercase();
            let value = value.trim();
            match &*key {
                "user-agent" => applies = applies && is_naming || ["*", "liao"].contains(&value),
                "allow" | "disallow" if applies && !value.is_empty() => rules.push((value.to_owned(), key == "allow")),
                _ => {}
            }
            is_naming = key == "user-agent";
        }
        Self(rules)
    }

    /// The longest rule that matches decides.
    pub fn allow(&self, url: &Url) -> bool {
        let matches = |(rule, _): &&(String, bool)| {
            let pattern = rule.strip_suffix('$').map_or_else(|| format!("{rule}*"), str::to_owned);
            WildMatchPattern::<'*', '\0'>::new(&pattern).matches(&url[Position::BeforePath..Position::AfterQuery])
        };
        self.0.iter().filter(matches).max_by_key(|(rule, allows)| (rule.len(), *allows)).is_none_or(|rule| rule.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_rule_for_everyone_decides() {
        let robots = Robots::read(
            "User-agent: other\nDisallow: /\n\nUser-agent: *\nUser-agent: x\nDisallow: /a # no\nAllow: /a/b\nDisallow: /*?q=",
        );
        let allow = |path: &str| robots.allow(&Url::parse(&format!("https://example.com{path}")).unwrap());
        assert_eq!(["/", "/a/c", "/a/b/c", "/d?q=1"].map(allow), [true, false, true, false]);
    }
}
