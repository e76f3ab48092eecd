//! What MCP tools and an external hook add to a turn: `cargo bench -p liao --bench mcp`.
//!
//! Several bots take turns in a long chat. Each turn is timed from the message to the first byte of the request at the
//! model's socket. The MCP server is this program again, which answers at once. liao's own share is the CPU time of its
//! thread over the whole turn, which leaves out the plugin and the waits for it. `LIAO_BENCH_TURNS` sets the number of turns.

use std::{
    env, fs,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use liao::{
    App, Home, Timestamp, async_trait,
    ids::{AccountId, ChatId, MessageId, UserId},
    message::{Segment, Sender},
    platform::{Capabilities, Delivery, Incoming, Platform, PlatformError, PlatformEvent},
};
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

const ACCOUNT: AccountId = AccountId::onebot(10001);
const USER: UserId = UserId::onebot(20001);
const TOOLS: usize = 200;

const PYTHON_PLUGIN: &str = r#"
from typing import Any
from mcp.server import MCPServer
server = MCPServer("bench", log_level="WARNING")
@server.tool()
def tool_0(chat: dict[str, Any]) -> dict[str, Any]:
    return {"prompt": {"mood": "sunny"}}
@server.tool()
def tool_1() -> None: ...
server.run()
"#;

fn main() -> Result<()> {
    match &env::args().collect::<Vec<_>>()[..] {
        [_, mode, tools] if mode == "serve" => serve_mcp(tools.parse()?),
        _ => tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(measure()),
    }
}

async fn measure() -> Result<()> {
    let turns = liao_testkit::knob("LIAO_BENCH_TURNS", 500);
    let this = env::current_exe()?;
    let server = format!(
        "[permissions]\n'many__*' = {{ level = 'anyone' }}\nsearch_tools = 'nobody'\n\
         [plugins.mcp.servers.many]\ncommand = {this:?}\nargs = ['serve', '{TOOLS}']"
    );
    let mut bots = vec![
        Bot::start("neither", "", None).await?,
        Bot::start("200 MCP tools", &server, None).await?,
        Bot::start("a hook that answers at once", "", Some(json!([this, "serve", "2"]))).await?,
    ];
    if let Some(python) = python_with_sdk() {
        bots.push(Bot::start("a hook on the Python SDK", "", Some(json!([python, "main.py"]))).await?);
    }
    for turn in 0..turns {
        for bot in &mut bots {
            bot.take_turn(turn).await?;
        }
    }
    print_medians("ms from a message to its request", &bots, |bot| &bot.times);
    print_medians("ms of liao's own CPU in a turn", &bots, |bot| &bot.cpu_times);
    for bot in bots {
        bot.app.shutdown().await;
    }
    Ok(())
}

fn python_with_sdk() -> Option<PathBuf> {
    let tools = env::var_os("LIAO_TEST_TOOLS").map(PathBuf::from);
    let tools = tools.or_else(|| Some(env::home_dir()?.join(".cache/liao-test-tools")))?;
    Some(tools.join("venv/bin/python")).filter(|python| python.exists())
}

struct Bot {
    name: &'static str,
    app: App,
    requests: UnboundedReceiver<(Instant, String)>,
    replies: UnboundedReceiver<()>,
    /// What each request must hold, to show that the part under test took part.
    mark: &'static str,
    times: Vec<Duration>,
    cpu_times: Vec<Duration>,
    request_bytes: usize,
    _home: TempDir,
}

impl Bot {
    async fn start(name: &'static str, toml: &str, plugin: Option<Value>) -> Result<Self> {
        let (home, (url, requests)) = (TempDir::new()?, serve_model()?);
        let settings = format!(
            "[store]\nurl = 'memory'\n[limits]\nenable = false\n[chat]\ndebounce_ms = 0\ntyping.enable = false\n\
             learn = false\n[tasks]\nactor = ['p/m']\n[[providers]]\nname = 'p'\nbase_url = '{url}'\n\
             models = [{{ name = 'm', context_window = 10000000 }}]\n[plugins.compaction]\nenable = false\n{toml}"
        );
        fs::write(home.path().join("liao.toml"), settings)?;
        if let Some(command) = &plugin {
            write_plugin(&home.path().join("plugins/bench"), command)?;
        }
        let app = App::builder(Home::at(home.path())?).visitor().start().await?;
        let (sent, replies) = unbounded_channel();
        app.inbox().connected(ACCOUNT, Arc::new(Sink(sent))).await?;
        let mark = match (plugin, toml) {
            (Some(_), _) => "<mood>sunny</mood>",
            (None, "") => "",
            (None, _) => "many__tool_199",
        };
        let has_tools = || app.bot().registry.snapshot().tools.iter().any(|it| it.item.spec.mcp_server.is_some());
        let started = async {
            while !mark.is_empty() && !has_tools() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), started).await.context(name)?;
        Ok(Self {
            name,
            app,
            requests,
            replies,
            mark,
            times: Vec::new(),
            cpu_times: Vec::new(),
            request_bytes: 0,
            _home: home,
        })
    }

    async fn take_turn(&mut self, turn: i64) -> Result<()> {
        let message = Incoming {
            chat: ChatId::private(ACCOUNT, USER),
            chat_title: None,
            id: Some(MessageId::number(turn)),
            at: Timestamp::now(),
            sender: Sender { id: USER, name: "小明".into(), ..Sender::default() },
            segments: vec![Segment::text(format!("第 {turn} 个问题：今天晚上吃什么比较好？"))],
            addressed: false,
            incomplete: false,
            simulated: false,
        };
        let cpu_before = thread_cpu_time()?;
        let began = Instant::now();
        self.app.inbox().receive(PlatformEvent::Message(message));
        self.replies.recv().await.context("the bot has stopped")?;
        let (arrived, request) = self.requests.recv().await.context("the model has stopped")?;
        anyhow::ensure!(request.contains(self.mark), "{}: the request lacks {}", self.name, self.mark);
        self.times.push(arrived - began);
        self.request_bytes = request.len();
        // What follows a reply belongs to this bot's turn, not to the next one's.
        tokio::time::sleep(Duration::from_millis(2)).await;
        self.cpu_times.push(thread_cpu_time()? - cpu_before);
        Ok(())
    }
}

fn print_medians(title: &str, bots: &[Bot], times: fn(&Bot) -> &[Duration]) {
    let base = medians(times(&bots[0]));
    println!("median {title}, and what that adds");
    println!("{:30}{:>22}{:>22}{:>14}", "", "first fifth of turns", "last fifth", "request, kB");
    for bot in bots {
        let own = medians(times(bot));
        let [early, late] = [0, 1].map(|part| format!("{:.3} ({:+.3})", own[part], own[part] - base[part]));
        println!("{:30}{early:>22}{late:>22}{:>14}", bot.name, bot.request_bytes / 1000);
    }
}

fn medians(times: &[Duration]) -> [f64; 2] {
    let fifth = times.len().div_ceil(5);
    [&times[..fifth], &times[times.len() - fifth..]].map(|times| {
        let mut times = times.to_vec();
        times.sort();
        times[fifth / 2].as_secs_f64() * 1000.0
    })
}

/// Linux brings this figure up to date when the thread is switched, so it is exact right after a sleep.
fn thread_cpu_time() -> Result<Duration> {
    let stats = fs::read_to_string("/proc/thread-self/schedstat")?;
    Ok(Duration::from_nanos(stats.split(' ').next().context("schedstat is empty")?.parse()?))
}

fn write_plugin(folder: &Path, command: &Value) -> io::Result<()> {
    let hook = "[[hooks]]\nevent = 'before_request'\ntool = 'tool_0'";
    fs::create_dir_all(folder)?;
    fs::write(folder.join("main.py"), PYTHON_PLUGIN)?;
    let manifest = format!("name = 'bench'\nversion = '1'\napi_version = '1'\ncommand = {command}\n{hook}");
    fs::write(folder.join("plugin.toml"), manifest)
}

struct Sink(UnboundedSender<()>);

#[async_trait]
impl Platform for Sink {
    fn capabilities(&self) -> Capabilities {
        liao::onebot::capabilities()
    }

    async fn send(&self, _: Delivery<'_>) -> Result<Option<MessageId>, PlatformError> {
        self.0.send(()).map(|()| None).map_err(|_| PlatformError::NotConnected)
    }
}

/// A model that parses nothing, and tells when each request began to arrive.
fn serve_model() -> Result<(String, UnboundedReceiver<(Instant, String)>)> {
    let (listener, (arrivals, requests)) = (TcpListener::bind("127.0.0.1:0")?, unbounded_channel());
    let url = format!("http://{}/v1", listener.local_addr()?);
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut stream = BufReader::new(stream);
            let arrivals = arrivals.clone();
            thread::spawn(move || while answer(&mut stream, &arrivals).is_ok() {});
        }
    });
    Ok((url, requests))
}

fn answer(stream: &mut BufReader<TcpStream>, arrivals: &UnboundedSender<(Instant, String)>) -> Result<()> {
    stream.fill_buf()?;
    let arrived = Instant::now();
    let headers: Vec<_> = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = headers.iter().find_map(|line| line.strip_prefix("content-length: ")).context("closed")?;
    let mut request = String::new();
    stream.take(length.parse()?).read_to_string(&mut request)?;
    arrivals.send((arrived, request))?;
    let message = json!({ "role": "assistant", "content": format!("吃面吧。{arrived:?}") });
    let body = json!({ "choices": [{ "message": message, "finish_reason": "stop" }] }).to_string();
    let head = format!("HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {}", body.len());
    Ok(stream.get_mut().write_all(format!("{head}\r\n\r\n{body}").as_bytes())?)
}

fn serve_mcp(tools: usize) -> Result<()> {
    #[derive(Deserialize)]
    struct Request {
        id: Option<Value>,
        method: String,
    }
    let text = |about: &str| json!({ "type": "string", "description": about });
    let properties =
        json!({ "query": text("What to look for."), "place": text("Where."), "limit": { "type": "integer" } });
    let tool = |n| {
        let schema = json!({ "type": "object", "properties": properties, "required": ["query"] });
        json!({ "name": format!("tool_{n}"), "description": "Looks up records. ".repeat(6), "inputSchema": schema })
    };
    for line in io::stdin().lines() {
        let Request { id: Some(id), method } = serde_json::from_str(&line?)? else { continue };
        let (key, value) = match method.as_str() {
            "initialize" => {
                let info = json!({ "name": "bench", "version": "1" });
                ("result", json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": info }))
            }
            "tools/list" => ("result", json!({ "tools": (0..tools).map(tool).collect::<Vec<_>>() })),
            "tools/call" => {
                ("result", json!({ "content": [], "structuredContent": { "prompt": { "mood": "sunny" } } }))
            }
            _ => ("error", json!({ "code": -32601, "message": "no such method" })),
        };
        io::stdout().write_all(format!("{}\n", json!({ "jsonrpc": "2.0", "id": id, key: value })).as_bytes())?;
    }
    Ok(())
}
