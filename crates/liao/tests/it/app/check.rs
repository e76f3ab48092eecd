//! Reading `liao.toml`, and what is said about a wrong one.

use std::fs;

use liao::{
    Home,
    config::{Config, Problem},
    ids::{ChatKey, GroupId, UserId},
    settings::Mode,
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::live::Live;

pub fn load(files: &[(&str, &[u8])]) -> Result<Config, Problem> {
    let home = TempDir::new().unwrap();
    for (name, bytes) in files {
        let path = home.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    Config::load(&Home::at(home.path()).unwrap())
}

pub fn problem(toml: &str) -> Problem {
    load(&[("liao.toml", toml.as_bytes())]).err().unwrap_or_else(|| panic!("accepted: {toml}"))
}

#[test]
fn a_mistake_is_named_with_its_line_its_key_and_a_suggestion() {
    let provider = "[[providers]]\nname = 'a'\nbase_url = 'http://127.0.0.1:1/v1'\nmodels = [{ name = 'm' }]\n";
    let cases = [
        ("[bot]\nname = 'x'\nadmin = [1]", 3, "bot.admin", "did you mean `admins`?"),
        ("\n[limit]\nenable = false", 2, "limit", "did you mean `limits`?"),
        ("[bot]\nadmins = 20000", 2, "bot.admins", "must be a list"),
        ("[bot]\nadmins = [\n  1,\n  'me',\n]", 4, "bot.admins[1]", "not a QQ number"),
        ("[bot]\ntime_zone = 'Beijing'", 2, "bot.time_zone", "Asia/Shanghai"),
        ("[bot]\npersona_file = 'gone.md'", 2, "bot.persona_file", "gone.md does not exist"),
        ("[chat]\nmode = 'Companion'", 2, "chat.mode", "did you mean `companion`?"),
        ("[chat]\ndebounce_ms = -1", 2, "chat.debounce_ms", "not negative"),
        ("[chat]\ntyping = { enable = 'yes' }", 2, "chat.typing.enable", "true or false"),
        ("[chat.gate]\n\nname_bonus = 7", 3, "chat.gate.name_bonus", "between 0 and 1"),
        ("[chat]\n[chats.group-1]\nsplit.enabled = true", 3, "chats.group-1.split.enabled", "did you mean `enable`?"),
        ("[chat]\n[chats.30001]\nmode = 'companion'", 2, "chats.30001", "`group-30001`"),
        ("[chats.group-1]\nactor_task_name = 'a/b'", 2, "chats.group-1.actor_task_name", "no task and no model"),
        ("[limits]\ndaily_cost = -1", 2, "limits.daily_cost", "between 0"),
        ("[permissions]\nbash = { private_only = true }", 2, "permissions.bash", "`level` is missing"),
        ("[onebot]\ntoken = ' '", 2, "onebot.token", "remove the line"),
        ("[web]\ntoken = ''", 2, "web.token", "must not be empty"),
        ("[web]\ntoken = '口令'", 2, "web.token", "ASCII"),
        ("[web]\nlisten = 'localhost'", 2, "web.listen", "127.0.0.1:6700"),
        ("[store]\nurl = 'mysql://x'", 2, "store.url", "sqlite://"),
        ("[fetch]\nallow_host = []", 2, "fetch.allow_host", "did you mean `allow_hosts`?"),
        ("[plugins.memory]\nenabled = false", 2, "plugins.memory.enabled", "did you mean `enable`?"),
        ("[plugins.alerts]\nenable = false\nformat = 'feishu2'", 3, "plugins.alerts.format", "`feishu`"),
        ("[providers]\nname = 'a'", 1, "providers", "[[providers]]"),
        (&format!("{provider}[[providers]]\nnmae = 'b'"), 6, "providers[1].nmae", "did you mean `name`?"),
        (&format!("{provider}[tasks]\nactor = ['a/n']"), 6, "tasks.actor", "a/"),
        ("[bot]\nname = “小聊”", 2, "name", "ASCII punctuation"),
        ("[bot]\npersona_file = \"C:\\liao\\p.md\"", 2, "persona_file", "single quotes"),
        ("[bot]\nname = 'a'\nname = 'b'", 3, "name", "once"),
    ];
    let wrong: Vec<_> = cases
        .iter()
        .map(|&(toml, line, key, words)| (problem(toml), line, key, words))
        .filter(|(found, line, key, words)| {
            found.line != Some(*line)
                || !found.key.as_ref().is_some_and(|found| found.starts_with(key))
                || !found.to_string().contains(words)
        })
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn no_message_repeats_a_secret() {
    let secret = "sk-8642097531";
    let cases = [
        "[[providers]]\napi_key = SECRET",
        "[[providers]]\napi_key = \"SECRET",
        "[[providers]]\napi_key: 'SECRET'",
        "[[providers]]\napikey = 'SECRET'",
        "[[providers]]\nSECRET",
        "[[providers]]\nprotocol = 'SECRET'",
        "[[providers]]\nmodels = 'SECRET'",
        "[[providers]]\nmodels = [{ headers = 'Bearer SECRET' }]",
        "[[providers]]\nname = 'a'\nbase_url = 'SECRET'\nmodels = [{ name = 'm' }]",
        "[[providers]]\nname = 'a'\npreset = 'SECRET'\nmodels = [{ name = 'm' }]",
        "[[providers]]\nname = 'a'\npreset = 'openai'\napi_key_env = 'SECRET'\nmodels = [{ name = 'm' }]",
        "[onebot]\ntoken = 8642097531",
        "[onebot]\ntoken = ['SECRET']",
        "[[onebot.forward]]\nurl = 'gateway/?access_token=SECRET'",
        "[store]\nurl = 'mysql://me:SECRET@host'",
        "[plugins.alerts]\nwebhook = 'hooks/SECRET'",
    ];
    for toml in cases {
        let said = problem(&toml.replace("SECRET", secret)).to_string();
        assert!(!said.contains("8642097531"), "{said}");
    }
}

#[test]
fn a_chats_table_is_laid_over_the_defaults_key_by_key() {
    let toml = "
        [bot]
        persona_file = 'bot.md'
        [chat]
        debounce_ms = 5
        typing = { enable = false, base_speed = 0.5 }
        [chats.group-1]
        mode = 'companion'
        typing.enable = true
        [chats.private-2]
        persona_file = 'own.md'";
    let settings = load(&[("liao.toml", toml.as_bytes()), ("bot.md", b"ours"), ("own.md", b"mine")]).unwrap().settings;
    let group = settings.for_chat(&ChatKey::Group(GroupId::onebot(1)));
    assert_eq!((group.mode, group.debounce_ms), (Mode::Companion, 5));
    assert_eq!((group.typing.enable, group.typing.base_speed, &*group.persona.text), (true, 0.5, "ours"));
    assert_eq!(settings.for_chat(&ChatKey::Private(UserId::onebot(2))).persona.text, "mine");
    assert_eq!((settings.chat.mode, settings.chat.typing.enable), (Mode::Assistant, false));
}

#[test]
fn files_from_notepad_read_like_clean_ones() {
    let toml = "[bot]\nadmins = [1, '2']\nadmin_nicknames = { 1 = '一' }\npersona_file = 'p.md'\n\
                [chat.split]\ndelimiter = '''\n-\n'''\n";
    let persona = "# 禁止\n- 说谎\n";
    let notepad = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes();
    let clean = load(&[("liao.toml", toml.as_bytes()), ("p.md", persona.as_bytes())]).unwrap().settings;
    let saved = load(&[("liao.toml", &notepad(toml)), ("p.md", &notepad(persona))]).unwrap().settings;
    assert_eq!((&clean.bot, &clean.chat), (&saved.bot, &saved.chat));
    assert_eq!(saved.bot.admins, [UserId::onebot(1), UserId::onebot(2)]);
    assert_eq!((&*saved.chat.split.delimiter, &saved.chat.persona.never[..]), ("-\n", &["说谎".to_owned()][..]));
}

#[test]
fn a_persona_is_the_same_from_any_editor_and_is_never_empty() {
    let persona = |text: &str| {
        let config = load(&[("liao.toml", b"bot.persona_file = 'p.md'"), ("p.md", text.as_bytes())]);
        config.map(|config| config.settings.chat.persona.clone())
    };
    for saved in ["a\r\r# Never\r- lie\r", "a  \n \n# Never \n- lie\t\n\n"] {
        assert_eq!(persona(saved).unwrap(), persona("a\n\n# Never\n- lie").unwrap());
    }
    assert!(persona("\u{feff} \n").unwrap_err().to_string().ends_with("p.md is empty"));
}

#[test]
fn a_file_in_another_encoding_is_refused_by_name() {
    let utf16: Vec<u8> = "\u{feff}[bot]".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let gbk = b"# \xd0\xa1\xc1\xc4".as_slice();
    for bytes in [&utf16[..], gbk] {
        let settings = load(&[("liao.toml", bytes)]).err().unwrap().to_string();
        assert!(settings.contains("liao.toml") && settings.contains("not UTF-8"), "{settings}");
        let persona = load(&[("liao.toml", b"bot.persona_file = 'p.md'"), ("p.md", bytes)]).err().unwrap().to_string();
        assert!(persona.contains("p.md is not UTF-8"), "{persona}");
    }
}

#[tokio::test]
async fn check_changes_nothing_and_tells_people_and_scripts() {
    let live = Live::prepare("").await.file("liao.toml", "tasks.gaet = []\n[plugins.memry]\n");
    let warned = live.cli(&["check"]).await;
    assert!(warned.success && warned.stderr.contains(":2: `plugins.memry`: no such plugin"), "{warned:?}");
    assert!(warned.stderr.contains("did you mean `memory`?") && warned.stderr.contains("`gate`?"), "{warned:?}");
    assert_eq!(fs::read_dir(live.home()).unwrap().count(), 1);

    live.write("liao.toml", "[chat]\nmoed = 'companion'\n");
    let failed = live.cli(&["check", "--json"]).await;
    let result: Value = serde_json::from_str(&failed.stdout).unwrap();
    let error = json!({
        "file": live.home().join("liao.toml"), "line": 2, "key": "chat.moed",
        "message": "unknown key", "suggestion": "did you mean `mode`?",
    });
    assert_eq!((failed.success, result), (false, json!({ "ok": false, "error": error, "warnings": [] })));
    let refused = live.cli(&["run"]).await;
    assert!(!refused.success && refused.stderr.contains("liao.toml:2: `chat.moed`"), "{refused:?}");
}

#[test]
fn a_servers_file_outside_the_home_is_private() {
    let elsewhere = TempDir::new().unwrap();
    let file = elsewhere.path().join("mcp.json");
    fs::write(&file, r#"{"mcpServers": {}}"#).unwrap();
    let config = load(&[("liao.toml", format!("plugins.mcp.servers_file = {file:?}").as_bytes())]).unwrap();
    assert!(config.host.private_files.contains(&file));
}

#[test]
fn without_an_actor_the_first_model_that_can_talk_does() {
    let provider = "[[providers]]\nname = 'a'\nbase_url = 'http://127.0.0.1:1/v1'\nmodels = [{ name = 'm' }]\n";
    for (tasks, talks) in [("", true), ("[tasks]\nactor = []", true), ("[tasks]\nembedding = ['a/m']", false)] {
        let config = load(&[("liao.toml", format!("{provider}{tasks}").as_bytes())]).unwrap();
        assert_eq!((config.has_model(), config.warnings.is_empty()), (talks, talks), "{tasks}");
    }
}

#[test]
fn a_broken_matcher_or_manifest_is_a_warning_that_names_it() {
    let settings = b"[[plugins.intents.matchers]]\nname = 'half-written'";
    let config = load(&[("liao.toml", settings), ("plugins/mood/plugin.toml", b"name = ")]).unwrap();
    let warnings: Vec<_> = config.warnings.iter().map(ToString::to_string).collect();
    for culprit in ["the matcher `half-written` is off", "plugins/mood cannot load"] {
        assert!(warnings.iter().any(|warning| warning.contains(culprit)), "{warnings:?}");
    }
}
