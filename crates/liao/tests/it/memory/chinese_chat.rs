//! How much of a Chinese group's past is found again. `chinese_chat.txt` is model-labelled.

use super::{earlier::earlier, *};

const MEMBERS: [&str; 6] = ["小林", "老周", "阿敏", "大鹏", "桃子", "阿凯"];

struct Prompt {
    asker: &'static str,
    text: &'static str,
    /// The line that answers it. Small talk has none.
    evidence: Option<&'static str>,
}

fn says(sim: &Sim, name: &str, segments: Vec<Segment>) {
    let member = MEMBERS.iter().position(|member| *member == name).unwrap();
    let mut incoming = sim.incoming(GROUP, UserId::onebot(20001 + member as i64), segments);
    incoming.sender.name = name.into();
    sim.push(incoming);
}

/// A bot that has overheard the chat, and then enough to push all of it out of the prompt.
async fn overhearing() -> (Sim, Vec<Prompt>) {
    let sim = Sim::unlimited().await;
    sim.load_built_in::<Memory>(json!({})).await;
    let mut prompts = Vec::new();
    let mut last_line = None;
    for line in include_str!("chinese_chat.txt").lines().filter(|line| !line.starts_with('#')) {
        let Some((name, text)) = line.split_once(": ") else {
            sim.pass(secs(DAY)).await;
            continue;
        };
        match name.split_once(' ') {
            Some((mark, asker)) => prompts.push(Prompt { asker, text, evidence: last_line.filter(|_| mark == "?") }),
            None => {
                says(&sim, name, vec![Segment::text(text)]);
                last_line = Some(text);
                sim.pass(secs(20)).await;
            }
        }
    }
    sim.pass(secs(14 * DAY)).await;
    (0..30).for_each(|_| says(&sim, "大鹏", vec![Segment::text("哈哈")]));
    (sim, prompts)
}

async fn put(sim: &Sim, prompt: &Prompt) -> Asked {
    says(sim, prompt.asker, vec![at_bot(), Segment::text(format!(" {}", prompt.text))]);
    pause(sim).await;
    sim.model.asked_for(&Task::Actor).pop().unwrap()
}

/// Prints the share of `prompts` that are not among `others`, and returns it.
fn percent(what: &str, prompts: usize, others: &[&str]) -> usize {
    let percent = 100 * (prompts - others.len()) / prompts;
    println!("{what}: {percent}% of {prompts}; all but {others:?}");
    percent
}

#[tokio::test(start_paused = true)]
async fn most_answers_come_unasked_in_few_bytes() {
    let (sim, mut prompts) = overhearing().await;
    prompts.retain(|prompt| prompt.evidence.is_some());
    let mut missed = Vec::new();
    let mut bytes = 0;
    for prompt in &prompts {
        let lines = earlier(&put(&sim, prompt).await).join("\n");
        bytes += lines.len();
        missed.extend((!lines.contains(prompt.evidence.unwrap())).then_some(prompt.text));
    }
    println!("{} bytes a question", bytes / prompts.len());
    assert!(percent("seen unasked", prompts.len(), &missed) >= 80);
    assert!(bytes / prompts.len() < 600);
}

#[tokio::test(start_paused = true)]
async fn recall_finds_more() {
    let (sim, mut prompts) = overhearing().await;
    prompts.retain(|prompt| prompt.evidence.is_some());
    let mut missed = Vec::new();
    for prompt in &prompts {
        sim.model.then([Turn::call("recall", json!({ "query": prompt.text }))]);
        let result = put(&sim, prompt).await.results()[0].content.clone();
        missed.extend((!result.contains(prompt.evidence.unwrap())).then_some(prompt.text));
    }
    assert!(percent("in recall's result", prompts.len(), &missed) >= 85);
}

#[tokio::test(start_paused = true)]
async fn small_talk_seldom_pulls_in_old_lines() {
    let (sim, mut prompts) = overhearing().await;
    prompts.retain(|prompt| prompt.evidence.is_none());
    let mut pulled = Vec::new();
    for prompt in &prompts {
        pulled.extend((!earlier(&put(&sim, prompt).await).is_empty()).then_some(prompt.text));
    }
    assert!(percent("left alone", prompts.len(), &pulled) > 80);
}
