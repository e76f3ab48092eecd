//! `liao chat`.

use std::{
    convert::Infallible,
    io::{self, IsTerminal, Write},
    process::ExitCode,
    sync::{Arc, mpsc},
    thread,
};

use anyhow::{Context, ensure};
use liao::{
    App, Home,
    bot::{BotEvent, Control},
    config::Config,
    host::Worker,
    ids::{AccountId, ChatId, UserId},
    mcp::{SLOW_COMMANDS, SlowCommands},
    message::{Segment, Sender},
    outcome::{Attention, Outcome},
    platform::{Incoming, PlatformEvent},
    session::{SessionError, Step},
    settings::Settings,
};
use rustyline::{DefaultEditor, error::ReadlineError};
use tokio::sync::{
    broadcast::{Receiver, error::RecvError},
    oneshot, watch,
};

use super::{progress, screen::Screen, setup, stop::Stop};

/// Who the operator is while the settings name no admin of the terminal's realm.
const NAMELESS_ADMIN: UserId = UserId::onebot(2);

pub async fn run(home: Home) -> anyhow::Result<ExitCode> {
    setup::if_needed(&home, setup::Purpose::Chatting).await?;
    ensure!(Config::load(&home)?.has_model(), "no model is set; run `liao` at a terminal, or edit liao.toml");
    let mut stop = Stop::listen()?;
    let builder = App::builder(home).worker(Worker::this_program()).visitor().plugin_api();
    let app = builder.adjust(for_terminal).upgrade_progress(Some(progress::shown())).start().await?;
    let screen = Arc::new(Screen::default());
    let operator = admin_at_terminal(&app.bot().settings()).cloned().unwrap_or(NAMELESS_ADMIN);
    let chat = ChatId::private(AccountId::TERMINAL, operator.clone());
    let idle = watch::Sender::new(false);
    let talk = async {
        tokio::select! {
            result = converse(&app, &operator, &screen, &idle) => return result,
            () = stop.asked() => {}
        }
        // Or the answer would be paid for again at the next start.
        app.bot().chats.control(&chat, Control::Stop).await?;
        settled(&idle).await.map(|()| ExitCode::SUCCESS)
    };
    let result = tokio::select! {
        biased;
        result = drive_session(&app, &chat, &screen, &idle) => result.map(|never| match never {}),
        result = talk => result,
    };
    app.shutdown().await;
    screen.end_turn();
    result
}

/// An account serves only the people of its own realm.
fn admin_at_terminal(settings: &Settings) -> Option<&UserId> {
    settings.bot.admins.iter().find(|admin| admin.realm() == AccountId::TERMINAL.realm())
}

/// Takes out the waits and the limits that are meant for strangers. Budgets stay.
fn for_terminal(settings: &mut Settings) {
    if admin_at_terminal(settings).is_none() {
        settings.bot.admins.push(NAMELESS_ADMIN);
    }
    for chat in settings.chats.values_mut().chain([&mut settings.chat]).map(Arc::make_mut) {
        chat.debounce_ms = 0;
        chat.typing.enable = false;
        chat.enable_cooldown = false;
        chat.enable_llm_stream = chat.policies().plain_text_answers;
    }
    settings.limits.user_per_minute = 0;
    settings.limits.chat_per_minute = 0;
}

/// Steps the chat's session in place of the engine's scheduler, so that the screen can follow the stream.
///
/// `idle` is set when there is nothing left to do or to send. Clearing it asks for another look.
async fn drive_session(
    app: &App,
    chat: &ChatId,
    screen: &Arc<Screen>,
    idle: &watch::Sender<bool>,
) -> anyhow::Result<Infallible> {
    let bot = app.bot();
    let core = app.chat_core();
    let mut asked = idle.subscribe();
    loop {
        let settings = bot.settings();
        let mut adapters = core.default_adapters();
        adapters.stream_observer = Some(screen.clone());
        let mut session = core.create_session(chat.clone(), settings.for_chat(&chat.key).as_ref().clone(), adapters)?;
        let mut resume = None;
        // A session keeps the options that it was made with, so new settings take a new one.
        while Arc::ptr_eq(&settings, &bot.settings()) {
            idle.send_replace(false);
            resume = match session.step(resume).await {
                Step::Wait(wait) => {
                    session.flush().await;
                    idle.send_replace(true);
                    tokio::select! {
                        resume = session.wait(wait) => Some(resume),
                        _ = asked.wait_for(|&idle| !idle) => None,
                    }
                }
                Step::Failure(SessionError::Store(error)) => return Err(error.into()),
                Step::Success(_) | Step::Stop(_) | Step::Failure(_) => None,
            };
        }
    }
}

/// Waits until the session has nothing left to do or to send.
async fn settled(idle: &watch::Sender<bool>) -> anyhow::Result<()> {
    idle.send_replace(false);
    idle.subscribe().wait_for(|&idle| idle).await?;
    Ok(())
}

/// Hands over one line at a time, and the next when the last is dealt with. Fails if a model or a send did.
async fn converse(
    app: &App,
    id: &UserId,
    screen: &Arc<Screen>,
    idle: &watch::Sender<bool>,
) -> anyhow::Result<ExitCode> {
    let bot = app.bot();
    let inbox = app.inbox();
    let chat = ChatId::private(AccountId::TERMINAL, id.clone());
    inbox.connected(AccountId::TERMINAL, screen.clone()).await?;
    // What a killed `liao chat` left unanswered comes first.
    settled(idle).await?;
    screen.end_turn();
    let keyboard = Keyboard::open()?;
    let mut code = ExitCode::SUCCESS;
    while let Some(line) = keyboard.line().await? {
        let text = liao::message::without_bom(&line).trim();
        if text.is_empty() {
            continue;
        }
        let settings = bot.settings();
        let name = settings.bot.admin_nicknames.get(id).map_or("admin", String::as_str).to_owned();
        let events = bot.events.subscribe();
        inbox.receive(PlatformEvent::Message(Incoming {
            chat: chat.clone(),
            chat_title: None,
            id: None,
            at: bot.clock.now(),
            sender: Sender { id: id.clone(), name, ..Sender::default() },
            segments: vec![Segment::text(text)],
            addressed: true,
            incomplete: false,
            simulated: false,
        }));
        let outcome = last_outcome(events, &chat).await?;
        if let Some(slow) = bot.registry.snapshot().service::<SlowCommands>(SLOW_COMMANDS) {
            slow.finished().await;
        }
        settled(idle).await?;
        screen.end_turn();
        if !matches!(outcome, Outcome::Sent | Outcome::Consumed { .. }) {
            let why =
                outcome.setting_in(&settings, &chat.key).map(|setting| format!(" ({setting})")).unwrap_or_default();
            writeln!(io::stderr(), "[{}{why}]", outcome.summary(settings.bot.language))?;
        }
        if !matches!(outcome, Outcome::Sent | Outcome::Consumed { .. } | Outcome::Passed | Outcome::Acted) {
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}

/// What finally becomes of the next message that a person writes in `chat`.
async fn last_outcome(mut events: Receiver<BotEvent>, chat: &ChatId) -> anyhow::Result<Outcome> {
    let mut ours = None;
    loop {
        let outcome = match events.recv().await {
            Ok(BotEvent::Message(message)) if message.chat == *chat && message.is_from_person() => {
                ours = Some(message.seq);
                message.outcome.clone()
            }
            Ok(BotEvent::Outcome { messages, outcome, .. }) if ours.is_some_and(|seq| messages.contains(&seq)) => {
                outcome
            }
            Ok(_) | Err(RecvError::Lagged(_)) => continue,
            Err(RecvError::Closed) => anyhow::bail!("the bot has stopped"),
        };
        match outcome {
            Outcome::Merged { into, .. } => ours = Some(into),
            Outcome::Sending => {}
            _ if matches!(outcome.attention(), Attention::Screening | Attention::Due) => {}
            _ => return Ok(outcome),
        }
    }
}

/// Reads lines on a thread of its own, and only when asked, so that the prompt follows the answer.
struct Keyboard(mpsc::Sender<oneshot::Sender<rustyline::Result<String>>>);

impl Keyboard {
    fn open() -> anyhow::Result<Self> {
        let (ask, asked) = mpsc::channel::<oneshot::Sender<_>>();
        let mut editor = DefaultEditor::with_config(rustyline::Config::builder().auto_add_history(true).build())?;
        let prompt = if io::stdin().is_terminal() { "> " } else { "" };
        thread::spawn(move || asked.into_iter().try_for_each(|answer| answer.send(editor.readline(prompt))));
        Ok(Self(ask))
    }

    async fn line(&self) -> anyhow::Result<Option<String>> {
        let (answer, answered) = oneshot::channel();
        self.0.send(answer)?;
        match answered.await? {
            Err(ReadlineError::Eof | ReadlineError::Interrupted) => Ok(None),
            line => line.map(Some).context("cannot read the input"),
        }
    }
}
