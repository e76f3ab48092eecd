//! A sub-agent at work.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use anyhow::{Context, anyhow, bail, ensure};
use liao_core::{
    bot::Wakeup,
    catalogue::Language,
    message::{WakeupSource, clip},
    outcome::Outcome,
    permissions::Authority,
    pipeline::Scope,
    session::{CHAT_CORE, ChatCoreService, Finished, Resume, Session, Step},
    settings::ChatSettings,
};
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};

use super::{
    adapters, report,
    tree::{Agent, AgentState, AgentStatus, AgentTree},
};

/// How long a finished agent can still be asked.
const LINGER: Duration = Duration::from_secs(30 * 60);
/// How often an agent runs for one report: once, and again for each question or result that reaches it meanwhile.
const MOST_RUNS: u32 = 12;
const INBOX: usize = 16;
const RESULT_CHARS: usize = 8000;

pub struct Assignment {
    pub name: String,
    pub prompt: String,
    pub parent: Option<Arc<Agent>>,
    pub depth: u32,
    pub tools: BTreeSet<String>,
    pub options: ChatSettings,
}

pub async fn start(tree: &Arc<AgentTree>, scope: &Scope, assignment: Assignment) -> anyhow::Result<()> {
    let Assignment { name, prompt, parent, depth, tools, options } = assignment;
    let core: ChatCoreService = tree.registry.snapshot().service(CHAT_CORE).context("the chat core is gone")?;
    let (inbox, wakeups) = mpsc::channel(INBOX);
    let authority = scope.authority.clone();
    let state = AgentState {
        status: AgentStatus::Running,
        authority,
        report: None,
        promise_failed: false,
        activity: Default::default(),
        task: None,
    };
    let state = Mutex::new(state);
    let promised = Notify::new();
    let agent = Arc::new(Agent { chat: scope.chat.clone(), name, parent, depth, tools, inbox, promised, state });
    let adapters = adapters::for_agent(agent.clone(), prompt, core.default_adapters());
    let session = core.create_agent_session(scope.chat.clone(), &agent.name, options, adapters)?;
    tree.add(agent.clone())?;
    let task = tokio::spawn(serve(tree.clone(), agent.clone(), session, wakeups, tree.chats.stopped(&scope.chat)));
    agent.state.lock().task = Some(task.abort_handle());
    give_work(&agent, "Start now.".into(), &scope.authority).await
}

/// Hands an agent a task or a question. From then on it has only the rights that it shares with `asker`.
///
/// All is done before the wait at its end, so a run that is cancelled leaves no agent running without work.
pub async fn give_work(agent: &Agent, text: String, asker: &Authority) -> anyhow::Result<()> {
    let place = agent.inbox.try_reserve().map_err(|_| anyhow!("the agent cannot take more questions now"))?;
    let promised = agent.promised.notified();
    let will_promise = {
        let mut state = agent.state.lock();
        let authority = Authority::shared([state.authority.clone(), asker.clone()]);
        state.status = AgentStatus::Running;
        state.authority = authority.clone();
        place.send(Wakeup { source: WakeupSource::Plugin("creator".into()), text, authority });
        agent.parent.is_none() && state.report.is_none() && state.task.is_some()
    };
    // The asker is not told that the work has begun before a restart would report it.
    if will_promise {
        promised.await;
    }
    Ok(())
}

async fn serve(
    tree: Arc<AgentTree>,
    agent: Arc<Agent>,
    mut session: Box<dyn Session>,
    mut wakeups: mpsc::Receiver<Wakeup>,
    stopped: impl Future<Output = ()>,
) {
    let working = async {
        while let Ok(Some(wakeup)) = tokio::time::timeout(LINGER, wakeups.recv()).await {
            agent.state.lock().status = AgentStatus::Running;
            report::promise(&tree, &agent).await;
            let deadline = Duration::from_secs(u64::from(tree.settings.max_minutes) * 60);
            let result = tokio::time::timeout(deadline, work(&tree, &agent, &mut *session, wakeup, &mut wakeups)).await;
            let status = conclude(&tree, &agent, result.context("it ran out of time").flatten()).await;
            let mut state = agent.state.lock();
            state.report = None;
            state.promise_failed = false;
            // It may have been asked more while it reported.
            if wakeups.is_empty() {
                state.status = status;
            }
        }
    };
    tokio::select! { () = working => {}, () = stopped => {} }
    if let Err(error) = tree.end(&agent).await {
        tracing::error!(chat = %agent.chat, "cannot end the agent {}: {error}", agent.name);
    }
}

/// Runs until the agent has answered and has nothing more to wait for.
async fn work(
    tree: &AgentTree,
    agent: &Agent,
    session: &mut dyn Session,
    mut wakeup: Wakeup,
    wakeups: &mut mpsc::Receiver<Wakeup>,
) -> anyhow::Result<String> {
    let mut answers = Vec::new();
    for _ in 0..MOST_RUNS {
        wakeup.authority = Authority::shared([wakeup.authority, agent.state.lock().authority.clone()]);
        let answer = answer_of(agent, session.step(Some(Resume::Wakeup(wakeup))).await)?;
        // What it says while its own agents are still at work is not its result.
        let waits = tree.has_running_child(agent);
        answers.extend(answer.filter(|_| !waits));
        let next = if waits { wakeups.recv().await } else { wakeups.try_recv().ok() };
        match next {
            Some(next) => wakeup = next,
            None => {
                ensure!(!answers.is_empty(), "it gave no answer");
                return Ok(answers.join("\n\n"));
            }
        }
    }
    bail!("it took too many steps")
}

/// What a run answered, or why it was cut short.
fn answer_of(agent: &Agent, step: Step) -> anyhow::Result<Option<String>> {
    match step {
        Step::Success(Finished { outcome: Outcome::Passed | Outcome::Sending, answer }) => {
            Ok(answer.filter(|answer| !answer.trim().is_empty()))
        }
        Step::Wait(_) | Step::Stop(_) => Ok(None),
        Step::Success(Finished { outcome: Outcome::Aborted { reason, .. }, .. }) => bail!(reason),
        Step::Success(Finished { outcome, .. }) => bail!(outcome.summary(Language::En)),
        // The creator may repeat this in the chat, so a provider's words stay in the log.
        Step::Failure(error) => {
            tracing::warn!(chat = %agent.chat, "the agent {} failed: {error}", agent.name);
            bail!("its model call failed")
        }
    }
}

/// Reports the result of the agent's work, and returns the status that it leads to.
async fn conclude(tree: &AgentTree, agent: &Agent, result: anyhow::Result<String>) -> AgentStatus {
    let (status, text) = match result {
        Ok(answer) => (AgentStatus::Finished, format!("Finished: {}", clip(&answer, RESULT_CHARS))),
        Err(error) => {
            tree.end_descendants(agent);
            agent.note_activity(&format!("failed: {error}"));
            (AgentStatus::Failed, format!("Failed: {error}"))
        }
    };
    if let Err(error) = report::deliver(tree, agent, text).await {
        tracing::error!(chat = %agent.chat, "cannot report the result of the agent {}: {error}", agent.name);
    }
    status
}
