//! From MaiBot.

use super::*;
use crate::live::API_KEY;

const DATABASE: &str = "data/MaiBot.db";

fn maibot(live: &Live) -> Folder {
    let folder = Folder::new();
    let settings = "[bot]\nqq_account = '10001'\nnickname = '麦麦'\nalias_names = ['小麦']\n\
        [personality]\npersonality = '是一个爱爬山的学生。'\nreply_style = '说话很短。'\n\
        [plugin]\npermission = ['qq:20009']\n\
        [[chat.reply_style.chat_prompts]]\nplatform = 'qq'\nitem_id = '30001'\nrule_type = 'group'\nprompt = '这是摄影群'\n\
        [[mcp.servers]]\nname = 'maps'\nenabled = false\ntransport = 'streamable_http'\nurl = 'http://127.0.0.1:9/'\n\
        authorization = { mode = 'bearer', bearer_token = 'map-token' }\n";
    folder.write("config/bot_config.toml", settings);
    let models = format!(
        "api_providers = [{{ name = 'Relay', base_url = '{}', api_key = '{API_KEY}' }}, \
         {{ name = 'Sample', base_url = 'http://127.0.0.1:9', api_key = 'your-api-key' }}]\n\
         models = [{{ name = 'plain', model_identifier = 'actor', api_provider = 'Relay', price_in = 2.0, price_out = 8.0 }}, \
         {{ name = 'deep', model_identifier = 'actor', api_provider = 'Relay', extra_params = {{ top_k = 5 }} }}, \
         {{ name = 'none', model_identifier = 'x', api_provider = 'Sample' }}]\n\
         model_task_config = {{ replyer.model_list = ['plain', 'none'], utils.model_list = ['deep'] }}\n",
        live.model.url()
    );
    folder.write("config/model_config.toml", models);
    image::RgbImage::new(8, 8).save(folder.path("data/emoji/smile.png")).unwrap();
    folder
}

#[tokio::test]
async fn version_1_comes_over_with_facts_slang_stickers_and_documents() {
    let live = home().await;
    let folder = maibot(&live);
    let adapter = "[chat]\ngroup_list_type = 'whitelist'\ngroup_list = [30001, '30002']\nban_user_id = [20007]";
    folder.write("plugins/MaiBot-Napcat-Adapter/config.toml", adapter);
    folder.write("config/adapter_policy.toml", "[[adapters]]\nplatform = 'qq'\ngroup.deny_ids = ['30003']");
    let sessions = json!([
        { "session_id": "g", "platform": "qq", "group_id": "30001", "group_name": "摄影群", "user_id": null },
        { "session_id": "p", "platform": "qq", "user_id": "20001" },
        { "session_id": "t", "platform": "telegram", "user_id": "20001" },
    ]);
    folder.insert(DATABASE, "chat_sessions", sessions);
    let message = |user: &str, text: &str| {
        json!({
            "session_id": "g", "timestamp": "2026-05-02 20:00:00.000000", "user_id": user, "user_nickname": "阿青",
            "processed_plain_text": text, "is_at": 1, "is_command": 0,
        })
    };
    let mut messages = vec![message("20001", "我的相机是哈苏")];
    messages.extend((0..1100).map(|n| message("20002", &format!("闲聊 {n}"))));
    messages.push(message("10001", "周末去爬山吗"));
    folder.insert(DATABASE, "mai_messages", messages.into());
    folder.insert(DATABASE, "person_info", json!([{ "person_id": "ab", "platform": "qq", "user_id": "20001" }]));
    let term = |word: &str, is_jargon: u8| json!({ "content": word, "meaning": "指器材很贵", "is_jargon": is_jargon, "session_id_dict": { "g": 3 } });
    folder.insert(DATABASE, "jargons", json!([term("烧钱山", 1), term("你好", 0)]));
    let sticker = |path: &str| json!({ "image_type": "EMOJI", "is_registered": 1, "full_path": path, "description": "开心,得意" });
    folder.insert(
        DATABASE,
        "images",
        json!([sticker("data/emoji/smile.png"), sticker("data/../config/bot_config.toml")]),
    );
    let paragraph = |source: &str, chat: &str, text: &str| json!({ "source": source, "content": text, "metadata": { "chat_id": chat }, "created_at": 1_777_700_000.5 });
    let paragraphs = json!([
        paragraph("person_fact:ab", "g", "对花生过敏"),
        paragraph("person_fact:ab", "p", "正在换工作"),
        paragraph("chat_summary:p", "p", "私聊的摘要"),
        paragraph("web_import:群规.txt", "", "不许发广告。"),
    ]);
    folder.insert("data/a-memorix/metadata/metadata.db", "paragraphs", paragraphs);

    let imported = folder.import(&live, "maibot", &["--yes"]).await;
    assert!(imported.success && !imported.stdout.contains("map-token"), "{imported:?}");
    assert_has(
        &imported.stdout,
        &["1102 messages in 1 chat\n", "2 facts", "1 word of", "1 sticker\n", "telegram:", "Sample:"],
    );
    let settings = live.settings();
    assert_eq!(settings["tasks"], json!({ "actor": ["Relay/actor"], "utility": ["Relay-2/actor"] }));
    assert_eq!(settings["providers"][0]["models"][0]["price"], json!({ "input": 2.0, "output": 8.0 }));
    assert_eq!(settings["plugins"]["mcp"]["servers"]["maps"]["headers"]["Authorization"], "Bearer map-token");
    let lists =
        ["allow_groups", "deny_groups", "deny_users", "allow_private"].map(|key| settings["limits"][key].clone());
    assert_eq!(lists, [json!([30001, 30002]), json!([30003]), json!([20007]), json!(null)]);
    assert_eq!(live.read("knowledge/maibot/群规.md").trim(), "不许发广告。");
    let before = snapshot(live.home());
    assert!(folder.import(&live, "maibot", &["--yes"]).await.stdout.starts_with("There is nothing new"));
    assert!(snapshot(live.home()) == before);

    let live = live.start().await;
    let text = request_for(&live, Some(GROUP), "烧钱山，我的相机是哈苏吗").await.text();
    assert_has(
        &text,
        &["麦麦是一个爱爬山", "这是摄影群", "|you|#] 周末去爬山吗", "对花生过敏", "指器材很贵", "开心,得意"],
    );
    assert_eq!(text.matches("我的相机是哈苏").count(), 2, "an old line is found again: {text}");
    assert!(!text.contains("正在换工作") && !text.contains("闲聊 500"), "{text}");
    assert_eq!(live.model.requests().len(), 1);
}

#[tokio::test]
async fn the_tables_from_before_version_1_are_read_too() {
    let live = home().await;
    let folder = maibot(&live);
    folder.insert(DATABASE, "chat_streams", json!([{ "stream_id": "g", "platform": "qq", "group_id": "30001" }]));
    let message = json!({
        "chat_id": "g", "time": 1_777_700_000.5, "user_id": "20001", "user_nickname": "阿青", "is_command": 0,
        "processed_plain_text": "看这张 [picid:1f-2e]",
    });
    folder.insert(DATABASE, "messages", json!([message]));
    let points: Vec<_> = (0..32).map(|n| format!("爱好:去过第 {n} 座山:1.0")).collect();
    folder.insert(DATABASE, "person_info", json!([{ "platform": "qq", "user_id": "20001", "memory_points": points }]));
    folder.insert(
        DATABASE,
        "jargon",
        json!([{ "content": "烧钱山", "meaning": "很贵", "is_jargon": 1, "chat_id": [["g", 2]] }]),
    );
    let sticker = json!({ "full_path": r"D:\MaiBot\data\emoji\smile.png", "description": "笑脸", "is_registered": 1 });
    folder.insert(DATABASE, "emoji", json!([sticker]));
    folder.write("data/openie/01.json", json!({ "docs": [{ "passage": "不许发广告。" }] }).to_string());

    let imported = folder.import(&live, "maibot", &["--yes"]).await;
    assert_has(&imported.stdout, &["32 facts", "memory: 2 are beyond the limit", "knowledge/maibot/: 1 document\n"]);
    let live = live.start().await;
    let text = request_for(&live, Some(GROUP), "烧钱山").await.text();
    assert_has(&text, &["看这张 [image]", ": 去过第 ", "很贵", "笑脸"]);
}
