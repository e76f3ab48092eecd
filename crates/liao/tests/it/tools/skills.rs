//! Skills, from the files in the home to the model's request.

use std::fs;

use liao_testkit::model::Request;
use serde_json::{Value, json};

use super::assert_fails;
use crate::live::{ADMIN, API_KEY, GROUP, Live, USER, eventually};

fn skill(name: &str, description: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\n---\n\n{body}\n")
}

async fn with_two_skills(toml: &str) -> Live {
    Live::prepare(toml)
        .await
        .file(
            "skills/poems/SKILL.md",
            skill("poems", "When asked for verse.", "Count syllables. See references/forms.md."),
        )
        .file("skills/poems/references/forms.md", "A haiku has three lines.")
        .file("skills/poems/scripts/count.sh", "echo counted")
        .file("skills/refunds/SKILL.md", skill("refunds", "退款的时候用。", "先问订单号。"))
}

async fn request_in(live: &Live, group: i64) -> Request {
    live.gateway.mention(group, USER, "hello");
    live.gateway.next_sent().await;
    live.model.last()
}

async fn load(live: &Live, arguments: Value) -> Value {
    live.obey(USER, "use_skill", arguments).await
}

#[tokio::test]
async fn only_names_and_descriptions_are_in_the_prompt_and_the_rest_is_loaded() {
    let live = with_two_skills("").await.start().await;
    let system = request_in(&live, GROUP).await.system().to_owned();
    assert!(
        system.contains("- poems: When asked for verse.\n- refunds: 退款的时候用。") && !system.contains("syllables")
    );
    assert_eq!(request_in(&live, GROUP).await.system(), system);

    let loaded = json!({
        "text": "Count syllables. See references/forms.md.",
        "files": ["references/forms.md", "scripts/count.sh"],
        "scripts": "You cannot run scripts here.",
    });
    assert_eq!(load(&live, json!({ "name": "poems", "path": "" })).await["result"], loaded);
    for path in ["./references/forms.md", "references/FORMS.md"] {
        let forms = load(&live, json!({ "name": "poems", "path": path })).await;
        assert_eq!(forms["result"]["text"], "A haiku has three lines.");
    }
}

#[tokio::test]
async fn skills_come_change_and_go_with_their_files_and_cost_nothing_while_there_are_none() {
    let live = Live::prepare("").await.start().await;
    let bare = request_in(&live, GROUP).await;
    assert!(!bare.tools().contains(&"use_skill") && !bare.system().contains("skill"));
    for description in ["When asked for verse.", "When asked for a rhyme."] {
        live.write("skills/poems/SKILL.md", skill("poems", description, "Rhyme."));
        let is_listed = async || request_in(&live, GROUP).await.system().contains(description).then_some(());
        eventually("the skill is listed", is_listed).await;
    }
    fs::remove_dir_all(live.home().join("skills/poems")).unwrap();
    let is_bare = |request: &Request| (request.system(), request.tools()) == (bare.system(), bare.tools());
    eventually("the skill is gone", async || Some(request_in(&live, GROUP).await).filter(is_bare)).await;
}

#[tokio::test]
async fn a_chat_has_only_the_skills_that_it_is_given() {
    let toml = format!(
        "chat.skills = []\nchats.group-{GROUP}.skills = ['refunds']\nchats.private-{USER}.skills = ['refunds']"
    );
    let live = with_two_skills(&toml).await.start().await;
    let given = request_in(&live, GROUP).await;
    assert!(given.system().contains("refunds") && !given.system().contains("poems"));
    let other = request_in(&live, GROUP + 1).await;
    assert!(!other.tools().contains(&"use_skill") && !other.system().contains("skill"));
    assert_fails(&load(&live, json!({ "name": "poems" })).await, "no skill `poems`");

    live.edit(&format!("chats.group-{GROUP}.skills = []"));
    let is_gone = async || (!request_in(&live, GROUP).await.system().contains("skill")).then_some(());
    eventually("the list leaves the prompt", is_gone).await;
}

#[tokio::test]
async fn no_file_outside_a_skills_folder_is_read() {
    let live = with_two_skills("").await.file("skills/poems/.env", API_KEY).file("skills/poems/font.ttf", [0, 1, 0, 0]);
    let settings = live.home().join("liao.toml");
    #[cfg(unix)]
    std::os::unix::fs::symlink(&settings, live.home().join("skills/poems/link.md")).unwrap();
    let live = live.start().await;
    for (path, cause) in [
        ("../../liao.toml", "inside the skill's folder"),
        ("../refunds/SKILL.md", "inside the skill's folder"),
        (settings.to_str().unwrap(), ""),
        ("link.md", ""),
        (".env", "no such file"),
        ("font.ttf", "not a text file"),
        ("references", "not a text file"),
    ] {
        assert_fails(&load(&live, json!({ "name": "poems", "path": path })).await, cause);
    }
    assert_fails(&load(&live, json!({ "name": "../skills/poems" })).await, "no skill");
}

#[tokio::test]
async fn a_long_skill_comes_in_whole_pages_however_it_was_saved() {
    let body = "Say \"hi\".\n".repeat(4500) + "The end.";
    let in_gbk =
        [&b"---\r\nname: gbk\r\ndescription: \xc4\xe3\xba\xc3\r\n---\r\n"[..], b"\xc4\xe3\xba\xc3\r\n"].concat();
    let live = Live::prepare("").await.file("skills/gbk/SKILL.md", in_gbk);
    let from_notepad = format!("\u{feff}{}", skill("long", "Long.", &body).replace('\n', "\r\n"));
    let live = live.file("skills/long/SKILL.md", from_notepad).start().await;
    assert_eq!(load(&live, json!({ "name": "gbk" })).await["result"]["text"], "你好");
    let first = load(&live, json!({ "name": "long" })).await["result"].take();
    let second = load(&live, json!({ "name": "long", "page": first["next_page"] })).await["result"].take();
    assert_eq!([&first, &second].map(|page| page["text"].as_str().unwrap()).concat(), body);
    assert_fails(&load(&live, json!({ "name": "long", "page": 3 })).await, "the last page is 2");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn bash_can_read_the_chats_skills_and_nothing_else_of_the_home() {
    let live = with_two_skills("plugins.system_tools.enable = true\nchat.skills = ['poems']").await.start().await;
    let folder = live.home().canonicalize().unwrap().join("skills/poems").display().to_string();
    let loaded = live.obey(ADMIN, "use_skill", json!({ "name": "poems" })).await;
    assert!(loaded["result"]["scripts"].as_str().unwrap().contains(&folder), "{loaded}");
    assert!(!load(&live, json!({ "name": "poems" })).await.to_string().contains(&folder));

    let bash = async |cmd: String| live.obey(ADMIN, "bash", json!({ "cmd": cmd })).await["result"].take();
    assert_eq!(bash(format!("cd {folder} && bash scripts/count.sh")).await["output"], "counted\n");
    for cmd in ["echo changed > SKILL.md", "cat ../refunds/SKILL.md", "cat ../../liao.toml"] {
        let ran = bash(format!("cd {folder} && {cmd}")).await;
        assert!(ran["output"].as_str().unwrap().contains("Permission denied"), "{cmd}: {ran}");
    }
}

#[tokio::test]
async fn check_and_doctor_name_a_broken_skill_and_the_others_load() {
    let live = with_two_skills("chat.skills = ['poems', 'refund']")
        .await
        .file("skills/bare/SKILL.md", "# No front matter")
        .file("skills/mute/SKILL.md", "---\nname: mute\n---\n")
        .file("skills/nested/inner/SKILL.md", skill("inner", "Too deep.", ""))
        .file("skills/README.md", "Not a skill.");
    for command in [&["check"][..], &["doctor", "--skip-models"]] {
        let output = live.cli(command).await;
        let said = format!("{}{}", output.stdout, output.stderr);
        for wanted in [
            "技能 skills/bare 没有加载",
            "the skill skills/bare is not loaded: SKILL.md must start",
            "skills/mute is not loaded: SKILL.md has no description",
            "skills/nested is not loaded: its folder has no SKILL.md",
            "there is no such skill",
            "did you mean `refunds`?",
        ] {
            assert!(said.contains(wanted), "{wanted} in {said}");
        }
        assert!(!said.contains("README") && !said.contains("skills/poems"), "{said}");
    }
    assert!(request_in(&live.start().await, GROUP).await.system().contains("poems"));
}

#[tokio::test]
async fn a_backup_holds_the_skills() {
    let mut live = with_two_skills("").await.start().await;
    live.stop().await;
    let elsewhere = tempfile::tempdir().unwrap();
    let archive = elsewhere.path().join("backup.tar").display().to_string();
    live.cli(&["backup", &archive]).await;
    fs::remove_dir_all(live.home().join("skills")).unwrap();
    live.cli(&["restore", &archive, "--force"]).await;
    assert_eq!(live.read("skills/poems/references/forms.md"), "A haiku has three lines.");
}
