//! People who ask numbered questions, a model that answers by their numbers, and the audit of what came of it.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use fastrand::Rng;
use liao::{
    Home,
    config::read_store,
    ids::{ChatId, Seq},
    message::Message,
    outcome::Outcome,
    store::{self, Store},
};
use liao_testkit::{
    knob,
    model::{Answer, Hold, Request, Role},
};
use serde_json::json;

use crate::live::{GROUP, Live, USER, eventually};

/// Settings under which a chat compacts and is learned from often, and some chats take time to type.
pub const SETTINGS: &str = "
    tasks = { utility = ['fake/helper'] }
    plugins.compaction = { compact_at = 3000 }
    plugins.memory = { lull_seconds = 1 }
    chats.group-30001 = { debounce_ms = 20, typing = { enable = true, base_speed = 0.002, speed_offset = 0.001 } }
    chats.group-30002 = { typing = { enable = true, base_speed = 0.004, speed_offset = 0.0 } }
";

/// The numbers of the questions in a text, which writes each as `Q7Q`.
fn questions(text: &str) -> impl Iterator<Item = u64> {
    text.split('Q').skip(1).step_by(2).filter_map(|number| number.parse().ok())
}

/// The questions since the model's last answer, and those before it that it is told it had not read.
fn open_questions(request: &Request) -> Vec<u64> {
    let since_answer = request.messages.iter().rev().take_while(|m| m.role != Role::Assistant || !m.calls.is_empty());
    let texts = since_answer.filter(|m| m.role == Role::User).map(|m| m.text.as_str());
    // The old lines that come along unasked hold questions that have their answers.
    let news: Vec<_> = texts.flat_map(|text| text.lines().take_while(|line| !line.starts_with("<earlier>"))).collect();
    let listed = news.iter().filter_map(|line| line.split_once("before reading ")?.1.split_once(" above"));
    let headers: Vec<_> = listed.flat_map(|(ids, _)| ids.split(", ")).map(|id| format!("|{id}]")).collect();
    let lines = request.texts(Role::User).into_iter().flat_map(str::lines);
    let crossed = lines.filter(|line| headers.iter().any(|header| line.contains(header)));
    crossed.chain(news.iter().copied()).flat_map(questions).collect()
}

/// Answers the open questions, sometimes after a tool call, and after a while.
pub fn answer(request: &Request, rng: &mut Rng) -> Answer {
    let asked = open_questions(request).into_iter();
    let answer = if request.model() == "helper" && request.system().contains("JSON array") {
        Answer::text("[]")
    } else if request.model() == "helper" {
        Answer::text("They asked and were answered.")
    } else if request.messages.last().is_some_and(|last| last.role == Role::User) && rng.u8(..4) == 0 {
        Answer::call("recall", json!({ "query": "天气" }))
    } else {
        Answer::text(asked.fold(format!("answer {}:", rng.u64(..)), |text, number| format!("{text} Q{number}Q")))
    };
    let hold = Hold::new();
    let delay = Duration::from_millis(rng.u64(..40));
    let answer = answer.held(&hold);
    tokio::spawn(async move {
        tokio::time::sleep(delay).await;
        hold.release();
    });
    answer
}

pub struct Crowd {
    pub rng: Rng,
    /// How many questions have been asked.
    pub asked: u64,
    /// How often the answer to each question has reached QQ.
    answers: HashMap<u64, u32>,
    replies: HashSet<String>,
}

impl Crowd {
    /// Also scripts the model.
    pub fn new(live: &Live) -> Self {
        let mut rng = Rng::with_seed(knob("LIAO_SEED", 1));
        let mut models = rng.fork();
        live.model.script(move |request| answer(request, &mut models));
        Self { rng, asked: 0, answers: HashMap::new(), replies: HashSet::new() }
    }

    pub fn next_question(&mut self) -> String {
        self.asked += 1;
        format!("请问 Q{}Q 怎么办", self.asked)
    }

    /// Asks a question in one of the chats, every fourth of which is private.
    pub fn ask(&mut self, live: &Live, chat: i64) -> u64 {
        let text = self.next_question();
        match chat % 4 {
            3 => live.gateway.whisper(USER + chat, &text),
            _ => live.gateway.mention(GROUP + chat, USER + self.rng.i64(0..3), &text),
        };
        self.asked
    }

    /// Asks and chatters in `chats` chats for a while, with pauses of up to `gap`.
    pub async fn talk(&mut self, live: &Live, chats: i64, gap: Duration, how_long: Duration) {
        let end = tokio::time::Instant::now() + how_long;
        while tokio::time::Instant::now() < end {
            let chat = self.rng.i64(0..chats);
            match self.rng.bool() {
                true => drop(self.ask(live, chat)),
                false => drop(live.gateway.chatter(GROUP + chat, USER, "今天天气不错，出去走走吧")),
            }
            tokio::time::sleep(gap.mul_f64(self.rng.f64())).await;
        }
    }

    /// Notes what has reached QQ, and has the fakes forget it so that a long run does not fill the memory.
    pub fn listen(&mut self, live: &Live) {
        live.model.clear_requests();
        live.gateway.take_sent().iter().for_each(|sent| self.hear(sent.text()));
    }

    pub fn hear(&mut self, text: String) {
        if text.starts_with("answer") {
            questions(&text).for_each(|number| *self.answers.entry(number).or_default() += 1);
            assert!(self.replies.insert(text.clone()), "sent twice: {text}");
        }
    }

    pub async fn hear_answer(&mut self, live: &Live, question: u64) {
        let heard = async || {
            self.listen(live);
            self.answers.contains_key(&question).then_some(())
        };
        eventually("the question is answered", heard).await;
    }

    /// Waits until the bot has nothing left to do, and checks that each stored question was answered once, or else
    /// has an outcome that is `excused`. Returns how many were stored and how many went unanswered.
    pub async fn audit(&mut self, live: &Live, excused: fn(&Outcome) -> bool) -> (usize, usize) {
        loop {
            let answered = self.answers.len();
            let (stored, unanswered) = self.audit_logs(live, excused).await;
            // The bot may fetch and answer what it had missed in a chat whose log has been read already.
            if self.answers.len() == answered {
                let lost: Vec<_> = self.answers.keys().filter(|number| !stored.contains(number)).collect();
                assert!(lost.is_empty(), "answered, but not in the log: {lost:?}");
                return (stored.len(), unanswered);
            }
        }
    }

    /// Returns the questions that are stored, and how many of them went unanswered.
    async fn audit_logs(&mut self, live: &Live, excused: fn(&Outcome) -> bool) -> (HashSet<u64>, usize) {
        let settings = read_store(&Home::at(live.home()).unwrap()).unwrap();
        let database = store::open(&settings, live.home(), store::Role::Visitor).await.unwrap();
        let mut stored = HashSet::new();
        let mut unanswered = 0;
        for chat in chats(database.store()).await {
            let settled = async || {
                let log = database.log_after(&chat, Seq(0), usize::MAX).await.unwrap();
                log.iter().all(|message| !message.outcome.is_open()).then_some(log)
            };
            let log = eventually(&format!("all messages of {chat} have their outcome"), settled).await;
            self.listen(live);
            for message in log.iter().filter(|message| message.is_from_person()) {
                let Some(number) = questions(&message.typed_text()).next() else { continue };
                assert!(stored.insert(number), "stored twice: {message:?}");
                let outcome = outcome(&log, message);
                let answers = self.answers.get(&number).copied().unwrap_or(0);
                assert!(
                    answers == 1 || answers == 0 && excused(outcome),
                    "{answers} answers, {outcome:?}: {message:?}"
                );
                unanswered += usize::from(answers == 0);
            }
        }
        database.store().close().await;
        (stored, unanswered)
    }
}

async fn chats(store: Arc<dyn Store>) -> Vec<ChatId> {
    store.chats(0, usize::MAX).await.unwrap().into_iter().map(|summary| summary.chat).collect()
}

fn outcome<'a>(log: &'a [Message], message: &'a Message) -> &'a Outcome {
    match &message.outcome {
        Outcome::Merged { into, .. } => outcome(log, &log[log.partition_point(|other| other.seq < *into)]),
        own => own,
    }
}

pub fn unconfirmed(outcome: &Outcome) -> bool {
    *outcome == Outcome::SendUnconfirmed
}
