//! Several names or words in one item of a list.

use crate::live::Live;

async fn check(toml: &str) -> String {
    let live = Live::prepare(toml).await.file("hint.md", "a hint");
    live.cli(&["check"]).await.stderr
}

#[tokio::test]
async fn a_separator_inside_an_item_is_named() {
    let matcher = "[[plugins.intents.matchers]]\nname = 'a'\nprompt_file = 'hint.md'\n\
                   rules = [{ type = 'any_keywords', keywords = ['天气；下雨'] }]";
    let provider = "providers = [{ name = 'fake', base_url = '{MODEL_URL}', api_key = ['sk-1,sk-2'], \
                    models = [{ name = 'actor' }] }]";
    let cases = [
        ("limits.blocked_words = ['赌博，诈骗']", "limits.blocked_words[0]", "full-width comma"),
        ("limits.blocked_words = ['a', '赌博 诈骗']", "limits.blocked_words[1]", "a space"),
        ("bot.aliases = ['小聊、聊聊']", "bot.aliases[0]", "`、`"),
        ("bot.admins = ['20000，20001']", "bot.admins[0]", "full-width comma"),
        ("limits.allow_groups = ['1|2']", "limits.allow_groups[0]", "`|`"),
        ("tasks.actor = ['fake/actor，fake/judge']", "tasks.actor", "full-width comma"),
        ("fetch.allow_hosts = ['a.lan，b.lan']", "fetch.allow_hosts", "full-width comma"),
        (matcher, "keywords[0]", "full-width semicolon"),
        (provider, "providers[0].api_key[0]", "a comma"),
    ];
    for (toml, key, separator) in cases {
        let said = check(toml).await;
        assert!(said.contains(key) && said.contains(separator) && !said.contains("sk-1"), "{toml}: {said}");
    }
}

#[tokio::test]
async fn sentences_and_english_phrases_are_no_mistake() {
    let toml = "chat.negative_behaviors = ['不说脏话，不骂人']\nlimits.blocked_words = ['free money', '赌博', '|']";
    assert_eq!(check(toml).await, "");
}

#[tokio::test]
async fn a_base_may_have_a_space_in_its_name() {
    let live = Live::prepare("chat.knowledge = ['售后 资料']").await.file("knowledge/售后 资料/a.md", "七天内可以退款");
    assert_eq!(live.cli(&["check"]).await.stderr, "");
}
