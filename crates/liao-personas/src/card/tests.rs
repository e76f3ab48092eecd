use liao_core::{
    model::estimate_tokens,
    settings::{Persona, Talk},
};
use serde_json::{Value, json};

use crate::{BadPersona, read, renamed_card};

fn persona(json: Value) -> Persona {
    read(json.to_string().as_bytes()).unwrap()
}

fn with_book(book: Value) -> Persona {
    persona(
        json!({ "spec": "chara_card_v3", "data": { "name": "Tom", "description": "A cat.", "character_book": book } }),
    )
}

/// The entries for these messages, of which the first is the new one.
fn lore(persona: &Persona, messages: &[&str]) -> Vec<String> {
    let messages: Vec<_> = messages.iter().map(ToString::to_string).collect();
    let talk = Talk { messages: &messages, new: 1, speaker: Some("Ann"), lore_tokens: 100 };
    let notes = persona.card.as_ref().unwrap().notes(&talk);
    notes.lines().skip(1).filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

fn is_called(mut entry: Value, messages: &[&str]) -> bool {
    if entry["content"].is_null() {
        entry["content"] = "found".into();
    }
    lore(&with_book(json!({ "entries": [entry] })), messages) == ["found"]
}

#[test]
fn every_version_gives_the_same_persona() {
    let fields = json!({ "name": "Tom", "description": "{{char}} naps.", "personality": null, "mes_example": "<START>\r\n<USER>: hi\r\n<BOT>: mew" });
    for card in [
        fields.clone(),
        json!({ "char_name": "Tom", "char_persona": fields["description"], "example_dialogue": fields["mes_example"] }),
        json!({ "spec": "chara_card_v2", "name": "stale", "first_mes": "stale", "data": fields }),
        json!({ "spec": "chara_card_v3", "spec_version": 3.1, "data": fields }),
    ] {
        let persona = persona(card);
        assert_eq!(persona.name.as_deref(), Some("Tom"));
        assert_eq!(
            persona.text,
            "Tom naps.\n\n# Examples of your voice; none of this was really said\nUser: hi\nTom: mew"
        );
    }
}

#[test]
fn json_that_is_no_card_stays_whole() {
    for text in [r#"{"name": "an otter"}"#, r#"{"name": "Tom", "personality": "lazy", "likes": ["fish"]}"#, "{a cat}"] {
        assert_eq!(read(text.as_bytes()).unwrap(), Persona::new(text));
    }
    assert_eq!(read(b"{\n\"spec\": \"chara_card_v2\", \"da"), Err(BadPersona::BrokenJson { line: 2 }));
    assert_eq!(read(br#"{"name": "Tom", "first_mes": ""}"#), Err(BadPersona::Empty));
}

#[test]
fn a_nickname_is_the_name_and_a_subtitle_need_not_be_typed() {
    let card = persona(
        json!({ "name": "雷电将军（原神）", "nickname": "影", "first_mes": "{{char}}看着{{user}}", "creator_notes": "mine" }),
    );
    assert_eq!(card.name.as_deref(), Some("影"));
    assert_eq!(card.aliases, ["雷电将军（原神）", "雷电将军"]);
    assert!(card.text.ends_with("\n影看着用户") && !card.text.contains("mine"), "{}", card.text);
}

#[test]
fn keys_match_as_their_entry_says() {
    let whole = json!({ "match_whole_words": true });
    let as_exported = json!({ "selectiveLogic": 0, "case_sensitive": null });
    for (entry, hit, miss) in [
        (json!({ "keys": ["稻妻", ""] }), "你去过稻妻吗", "你好"),
        (json!({ "keys": "Forest, wood" }), "FORESTS", "field"),
        (json!({ "keys": ["Rose"], "case_sensitive": true }), "Rose", "rose"),
        (json!({ "keys": ["Rose"], "extensions": { "case_sensitive": true } }), "Rose", "rose"),
        (json!({ "keys": ["cat"], "extensions": whole }), "category这只cat真好", "category"),
        (json!({ "keys": ["稻妻"], "extensions": whole }), "在2号稻妻city", "稻"),
        (json!({ "keys": ["/^dragons?$/gi"] }), "Dragons", "a dragon"),
        (json!({ "keys": ["龙[王女]"], "use_regex": true }), "小龙女", "龙"),
        (json!({ "keys": ["C++"], "use_regex": true, "extensions": as_exported }), "学c++", "c"),
        (json!({ "keys": ["/(?<=a)b/", "{{char}}'s"] }), "tom's", "ab"),
        (json!({ "keys": ["a"], "content": "@@exclude_keys x,y\n@@@dont_activate\n\nfound" }), "a", "a y"),
        (json!({ "keys": ["a"], "content": "@@unknown\n@@@additional_keys x, y\nfound" }), "a y", "a"),
    ] {
        assert!(is_called(entry.clone(), &[hit]), "{entry} {hit}");
        assert!(!is_called(entry.clone(), &[miss]), "{entry} {miss}");
    }
}

#[test]
fn secondary_keys_follow_their_logic() {
    for (logic, expected) in
        [(0, [false, true, true]), (1, [true, true, false]), (2, [true, false, false]), (3, [false, false, true])]
    {
        let entry = json!({ "keys": ["龙"], "selective": true, "secondary_keys": ["火", "冰"], "extensions": { "selectiveLogic": logic } });
        assert_eq!(["龙", "火龙", "冰火龙"].map(|text| is_called(entry.clone(), &[text])), expected, "{logic}");
    }
    assert!(is_called(json!({ "keys": ["龙"], "selective": false, "secondary_keys": ["火"] }), &["龙"]));
    assert!(is_called(json!({ "keys": ["龙"], "selective": true, "secondary_keys": [] }), &["龙"]));
}

#[test]
fn a_key_is_found_only_as_deep_as_the_scan_goes() {
    let depth = |book: Value| {
        let persona = with_book(book);
        (1..9).take_while(|&back| !lore(&persona, &[vec!["-"; back - 1], vec!["key"]].concat()).is_empty()).count()
    };
    let entry = |extensions: Value| json!({ "keys": ["key"], "content": "found", "extensions": extensions });
    assert_eq!(depth(json!({ "entries": [entry(json!({}))] })), 2);
    assert_eq!(depth(json!({ "scan_depth": 4, "entries": [entry(json!({ "scan_depth": null }))] })), 4);
    assert_eq!(depth(json!({ "scan_depth": 4, "entries": [entry(json!({ "scan_depth": 1 }))] })), 1);
    assert_eq!(depth(json!({ "entries": [entry(json!({ "sticky": 3 }))] })), 5);
    assert_eq!(depth(json!({ "entries": [{ "keys": ["key"], "content": "@@scan_depth 3\nfound" }] })), 3);
}

#[test]
fn constant_entries_are_part_of_the_persona_and_those_that_are_off_are_nowhere() {
    let persona = with_book(json!({ "entries": [
        { "constant": true, "insertion_order": 2, "content": "second", "use_regex": true, "keys": ["a"] },
        { "insertion_order": 1, "content": "@@activate\nfirst" },
        { "constant": true, "enabled": false, "content": "off" },
        { "keys": ["a"], "enabled": false, "content": "off" },
        { "keys": ["a"], "content": "@@dont_activate\noff" },
        { "constant": true, "content": "off", "extensions": { "probability": 0 } },
    ] }));
    assert_eq!(persona.text, "A cat.\n\n# Background\nfirst\n\nsecond");
    assert_eq!(lore(&persona, &["a"]), [""; 0]);
}

#[test]
fn the_cap_keeps_what_is_asked_about_and_then_what_matters_most() {
    let entry = |key: &str, order: u32| json!({ "keys": [key], "insertion_order": order, "content": format!("{order}{}", "字".repeat(50)) });
    let orders = |book: Value, messages: &[&str]| -> String {
        lore(&with_book(book), messages).iter().map(|text| &text[..1]).collect()
    };
    let entries = json!([entry("a", 3), entry("b", 1), entry("c", 2)]);
    assert_eq!(orders(json!({ "entries": entries }), &["abc"]), "23");
    assert_eq!(orders(json!({ "entries": entries }), &["b", "ac"]), "13");
    assert_eq!(orders(json!({ "entries": entries, "token_budget": 50 }), &["abc"]), "3");
    let mut with_priority = entries;
    with_priority[1]["priority"] = 10.into();
    assert_eq!(orders(json!({ "entries": with_priority }), &["abc"]), "13");

    let long = with_book(json!({ "entries": [{ "keys": ["a"], "content": "字".repeat(200) + &"x".repeat(900) }] }));
    assert!((95..=100).contains(&estimate_tokens(&lore(&long, &["a"])[0])));
}

#[test]
fn entries_call_up_others_only_in_a_recursive_book() {
    let entries = json!([
        { "keys": ["king"], "insertion_order": 1, "content": "He rules Ys.{{hidden_key:crown}}" },
        { "keys": ["Ys"], "insertion_order": 2, "content": "{{user}} sank it." },
        { "keys": ["crown"], "insertion_order": 3, "content": "It is tin." },
        { "keys": ["Ys"], "content": "off", "extensions": { "exclude_recursion": true } },
    ]);
    assert_eq!(lore(&with_book(json!({ "entries": entries })), &["king"]), ["He rules Ys."]);
    let recursive = with_book(json!({ "entries": entries, "recursive_scanning": true }));
    assert_eq!(lore(&recursive, &["king"]), ["He rules Ys.", "Ann sank it.", "It is tin."]);
}

#[test]
fn half_an_emoji_does_not_spoil_a_card() {
    let card = br#"{"name": "Tom", "description": "a\ud83d\ud866b \ud83d\udc31 \\ud83d \udc31"}"#;
    assert_eq!(read(card).unwrap().text, "ab 🐱 \\ud83d");
}

#[test]
fn a_renamed_card_keeps_all_else() {
    let book = json!({ "entries": [{ "keys": ["a"], "content": "{{char}} knows" }] });
    let fields = json!({ "name": "Flux the Cat", "first_mes": "hi", "extensions": 7, "character_book": book });
    assert_eq!(persona(fields.clone()).aliases, ["Flux"]);
    for card in [json!({ "data": fields }), fields] {
        let renamed =
            read(renamed_card(card.to_string().as_bytes(), "小福", &["福福"], "Cherry").unwrap().as_bytes()).unwrap();
        assert_eq!(renamed.voice.as_deref(), Some("Cherry"));
        assert_eq!(renamed.name.as_deref(), Some("小福"));
        assert_eq!(renamed.aliases, ["福福"]);
        assert_eq!(lore(&renamed, &["a"]), ["小福 knows"]);
    }
}
