//! `liao knowledge`. It works on the folder and the database, so the bot may be running or not.

use std::{
    io::{self, ErrorKind, IsTerminal, Write},
    num::NonZeroUsize,
    path::Path,
    process::ExitCode,
    sync::Arc,
    time::Instant,
};

use anyhow::{Context, bail};
use indicatif::DecimalBytes;
use liao::{
    Engine, EngineParts, Home,
    bot::Clock,
    catalogue::{Language, Localize},
    config::Config,
    host::{Host, Worker},
    models::Router,
    plugins::knowledge::{
        BaseName, BaseReport, Bases, Crawl, FileReport, FoundReport, KnowledgeError, Reading, ReadingProgress, Searcher,
    },
    store::{self, Role, Store},
};

use super::{
    language,
    progress::{self, Steps},
};

#[derive(clap::Subcommand)]
pub enum Args {
    /// Add files, folders or a site to a base, which is made if it is new
    Add {
        /// The base, such as faq
        base: String,
        /// Files, folders, or addresses that start with http:// or https://
        #[arg(required = true)]
        sources: Vec<String>,
        /// The most pages to fetch from each address
        #[arg(long, default_value = "200")]
        pages: NonZeroUsize,
        /// Replace files that have the same name
        #[arg(long)]
        force: bool,
    },
    /// Show the bases, or one base's files and how each was read
    List {
        /// The base
        base: Option<String>,
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Show the passages that a question finds
    Search {
        /// The base
        base: String,
        /// The question
        #[arg(required = true)]
        question: Vec<String>,
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove files, folders or a site from a base, or else the whole base
    Remove {
        /// The base
        base: String,
        /// Names as `list` shows them, folders or addresses
        names: Vec<String>,
        /// Remove a whole base without asking
        #[arg(long)]
        force: bool,
    },
}

/// How many passages a search shows.
const SHOWN: usize = 8;

pub async fn run(home: Home, args: Args) -> anyhow::Result<ExitCode> {
    let mut config = Config::load(&home)?;
    config.host.worker = Worker::this_program();
    let language = language::of(&home);
    let database = store::open_with_progress(&config.store, home.path(), Role::Visitor, progress::shown()).await?;
    let host = liao::host::host(&config.host, home.path(), database.blobs())?;
    let store = database.store();
    let bases = Bases::new(home.path(), store.clone(), host.documents.clone(), Clock::system());
    let command = Command { config, language, store, host, bases };
    let result = match args {
        Args::Add { base, sources, pages, force } => command.add(&base, &sources, pages.get(), force).await,
        Args::List { base, json } => command.list(base, json).await.map(|()| ExitCode::SUCCESS),
        Args::Search { base, question, json } => {
            command.search(base, &question.join(" "), json).await.map(|()| ExitCode::SUCCESS)
        }
        Args::Remove { base, names, force } => command.remove(&base, &names, force).await.map(|()| ExitCode::SUCCESS),
    };
    command.store.close().await;
    result.or_else(|error| match (error.downcast_ref::<KnowledgeError>(), error.downcast_ref::<io::Error>()) {
        (Some(error), _) => bail!(error.localize(language)),
        // A reader such as `head` may have had enough.
        (_, Some(error)) if error.kind() == ErrorKind::BrokenPipe => Ok(ExitCode::SUCCESS),
        _ => Err(error),
    })
}

struct Command {
    config: Config,
    language: Language,
    store: Arc<dyn Store>,
    host: Host,
    bases: Bases,
}

impl Command {
    /// It fails if a source does, or if nothing could be read. The other sources are added all the same.
    async fn add(&self, base: &str, sources: &[String], pages: usize, force: bool) -> anyhow::Result<ExitCode> {
        let base = BaseName::new(base)?;
        let steps = Steps::new();
        let waiting = self.language.pick("等待 liao 读完手头的文件", "waiting for liao to finish reading");
        let mut syncer = tokio::select! {
            syncer = self.bases.hold() => syncer?,
            never = steps.tick(waiting) => match never {},
        };
        let mut names = Vec::new();
        let mut has_failed = false;
        for source in sources {
            let added = match source.starts_with("http://") || source.starts_with("https://") {
                true => self.crawl(&base, source, pages, &steps).await,
                false => self.bases.copy_in(&base, Path::new(source), force).await,
            };
            match added {
                Ok(added) => names.extend(added),
                Err(error) => {
                    let way = if matches!(error, KnowledgeError::NameTaken(_)) { " (--force)" } else { "" };
                    steps.warn(&(error.localize(self.language) + way));
                    has_failed = true;
                }
            }
        }
        syncer.run(&base, &|progress| self.show(&steps, progress)).await?;
        drop(steps);
        names.sort();
        let mut files = self.bases.files(&base).await?;
        let summary = BaseReport::new(base.to_string(), &files, &self.config.settings);
        files.retain(|file| names.binary_search(&file.name).is_ok());
        let files: Vec<_> = files.into_iter().map(|file| FileReport::new(file, self.language)).collect();
        files.iter().try_for_each(print_file)?;
        if !files.is_empty() {
            self.print_base(&summary)?;
        }
        let is_fruitless = files.iter().all(|file| file.reading == Reading::Failed);
        Ok(if has_failed || is_fruitless { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    async fn crawl(
        &self,
        base: &BaseName,
        address: &str,
        pages: usize,
        steps: &Steps,
    ) -> Result<Vec<String>, KnowledgeError> {
        let on_page = |address: &str, done: usize, known: usize| {
            steps.show(&format!("{} {address}", self.language.pick("抓取", "fetching")), done as u64, known as u64);
        };
        let crawl =
            Crawl { bases: &self.bases, base, fetcher: &*self.host.fetcher, most_pages: pages, on_page: &on_page };
        let crawled = crawl.run(address).await?;
        crawled.failures.iter().for_each(|failure| steps.warn(&failure.localize(self.language)));
        if crawled.is_cut_short {
            steps.warn(&self.language.pick(
                format!("{address} 还有页面没抓：已到上限（--pages {pages}，或 500 MB）"),
                format!("{address} has more pages: the bound of --pages {pages}, or of 500 MB, was reached"),
            ));
        }
        Ok(crawled.saved)
    }

    async fn list(&self, base: Option<String>, json: bool) -> anyhow::Result<()> {
        self.sync().await?;
        if let Some(base) = base {
            let files = self.bases.files(&self.bases.existing(&base).await?).await?;
            let files: Vec<_> = files.into_iter().map(|file| FileReport::new(file, self.language)).collect();
            return if json { print_json(&files) } else { Ok(files.iter().try_for_each(print_file)?) };
        }
        let mut bases = Vec::new();
        for name in self.bases.names().await? {
            let files = self.bases.files(&name).await?;
            bases.push(BaseReport::new(name, &files, &self.config.settings));
        }
        if bases.is_empty() && !json {
            let none = self.language.pick("还没有知识库。这样添加：", "There is no knowledge base yet. To add one: ");
            writeln!(io::stdout(), "{none}liao knowledge add faq FAQ.md")?;
        }
        if json { print_json(&bases) } else { Ok(bases.iter().try_for_each(|base| self.print_base(base))?) }
    }

    async fn search(&self, base: String, question: &str, json: bool) -> anyhow::Result<()> {
        self.sync().await?;
        self.bases.existing(&base).await?;
        // The engine holds calls of the embedding model and the reranker to the budgets, and books them.
        let engine = Engine::start(EngineParts {
            settings: self.config.settings.clone(),
            store: self.store.clone(),
            models: Arc::new(Router::new(&self.config.providers, &self.config.tasks, self.host.media.clone())?),
            host: self.host.clone(),
            clock: Clock::system(),
            seed: None,
        });
        let began = Instant::now();
        let findings =
            Searcher::new(self.store.clone(), engine.bot().models.clone()).try_question(&[base], question).await;
        let took = began.elapsed().as_secs_f64() * 1e3;
        engine.shutdown().await;
        let found = FoundReport::list(&findings?, SHOWN);
        if json {
            return print_json(&found);
        }
        let mut out = io::stdout();
        for FoundReport { passage, score, unasked } in &found {
            let mark = if *unasked { "*" } else { " " };
            let text = plain(&passage.text).replace('\n', "\n       ");
            writeln!(out, "{mark} {score:.2} {}\n       {text}\n", plain(&passage.source))?;
        }
        let verdict = match (found.is_empty(), found.iter().any(|found| found.unasked)) {
            (true, _) => ("没有找到", "Nothing was found"),
            (_, true) => ("带 * 的段落会随这个问题一起交给模型", "Passages with a * come along with this question"),
            _ => (
                "都不够相关，模型调用 search_knowledge 才会看到",
                "None is relevant enough to come along without search_knowledge",
            ),
        };
        Ok(writeln!(out, "{} ({took:.1} ms)", self.language.pick(verdict.0, verdict.1))?)
    }

    async fn remove(&self, name: &str, names: &[String], force: bool) -> anyhow::Result<()> {
        let base = self.bases.existing(name).await?;
        let _held = self.bases.hold().await?;
        if names.is_empty() && !force {
            let question = self.language.pick(
                format!("删除整个知识库 {name} 和它文件夹里的所有文件"),
                format!("remove the whole base {name} and every file in its folder"),
            );
            if !io::stdin().is_terminal() {
                bail!(
                    self.language.pick(format!("要{question}，请加上 --force"), format!("to {question}, add --force"))
                );
            }
            if !dialoguer::Confirm::new().with_prompt(question + "?").default(false).interact().context("no answer")? {
                return Ok(());
            }
        }
        let mut removed = if names.is_empty() { self.bases.remove_base(&base).await? } else { 0 };
        for name in names {
            removed += self.bases.remove(&base, name).await?;
        }
        let done = self.language.pick(format!("已删除 {removed} 个文件"), format!("files removed: {removed}"));
        Ok(writeln!(io::stdout(), "{done}")?)
    }

    /// Reads what has changed, unless the bot is at it.
    async fn sync(&self) -> anyhow::Result<()> {
        let steps = Steps::new();
        match self.bases.try_sync(&|progress| self.show(&steps, progress)).await? {
            Some(problems) => problems.iter().for_each(|problem| steps.warn(&problem.localize(self.language))),
            None => steps.warn(
                self.language
                    .pick("liao 正在读取文件，结果可能还不全", "liao is reading files, so some may be missing"),
            ),
        }
        Ok(())
    }

    fn show(&self, steps: &Steps, ReadingProgress { file, done, total, .. }: &ReadingProgress) {
        steps.show(&format!("{} {}", self.language.pick("读取", "reading"), plain(file)), *done, *total);
    }

    fn print_base(&self, base: &BaseReport) -> io::Result<()> {
        let BaseReport { name, files, unread, passages, .. } = base;
        let size = DecimalBytes(base.bytes);
        let counts = self.language.pick(
            format!("{files} 个文件（{unread} 个读不了），{passages} 段，{size}"),
            format!("{files} files ({unread} unreadable), {passages} passages, {size}"),
        );
        let users = match (base.by_default, &base.chats[..]) {
            (true, _) => self.language.pick("默认用于所有会话", "used in every chat by default").to_owned(),
            (false, []) => self.language.pick(
                format!("还没有会话使用它：在 liao.toml 的 [chat] 或某个会话的表里写 knowledge = [{name:?}]"),
                format!("no chat uses it yet: set knowledge = [{name:?}] under [chat] or a chat's table in liao.toml"),
            ),
            (false, chats) => format!("{} {}", self.language.pick("用于", "used in"), chats.join(", ")),
        };
        writeln!(io::stdout(), "{name}: {counts}\n  {users}")
    }
}

fn print_file(file: &FileReport) -> io::Result<()> {
    let mark = if file.reading == Reading::Whole { " " } else { "!" };
    writeln!(io::stdout(), "{mark} {}: {}", plain(file.address.as_ref().unwrap_or(&file.name)), file.how)
}

fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(value)?)?)
}

/// A document's words must not steer the terminal.
fn plain(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}
