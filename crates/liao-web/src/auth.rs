//! Who is calling: the operator, by token or by cookie, or a plugin, by a token of its own.

use std::{
    collections::{HashMap, HashSet},
    net::{IpAddr, Ipv6Addr},
    time::Duration,
};

use axum::http::{HeaderMap, Method, StatusCode, header};
use hashlink::LruCache;
use liao_core::{
    routes::{ApiError, Audience},
    services::{ApiAccess, ApiScope},
};
use parking_lot::Mutex;
use sha2::{Digest as _, Sha256};
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{error::Result, logins::Logins};

const CODE_LIFETIME: Duration = Duration::from_secs(3600);
/// An address that has tried this many different wrong secrets waits out the window.
const MAX_GUESSES: usize = 10;
const GUESS_WINDOW: Duration = Duration::from_secs(300);
const MAX_GUESSERS: usize = 4096;
/// Tells a plugin's token from a guess at the operator's, so that a stale one locks nobody out.
const PLUGIN_PREFIX: &str = "liao-plugin.";

/// Secrets are kept and compared as digests, so the time that a comparison takes tells nothing about them.
type Digest = [u8; 32];

fn digest(secret: &str) -> Digest {
    Sha256::digest(secret).into()
}

pub(crate) fn new_secret() -> String {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    hex::encode(bytes)
}

#[derive(Clone)]
pub(crate) struct Caller {
    /// The plugin that is calling, unless it is the operator.
    pub plugin: Option<String>,
    scopes: Vec<ApiScope>,
    /// The platform's actions that it may call.
    pub actions: Vec<String>,
    /// Cancelled when the caller's secret stops working, which ends its streams and sessions.
    pub ended: CancellationToken,
}

impl Caller {
    fn operator(ended: CancellationToken) -> Self {
        Self { plugin: None, scopes: Vec::new(), actions: Vec::new(), ended }
    }

    pub fn check(&self, audience: Audience) -> Result<()> {
        match (&self.plugin, audience) {
            (Some(_), Audience::Operator) => Err(ApiError::forbidden("only the operator may do this")),
            (Some(plugin), Audience::Scope(scope)) if !self.scopes.contains(&scope) => Err(ApiError::forbidden(
                format!("the manifest of `{plugin}` does not ask for the API scope {}", serde_json::json!(scope)),
            )),
            _ => Ok(()),
        }
    }
}

/// A caller whose access ends when this is dropped.
struct Grant {
    caller: Caller,
    _ends: DropGuard,
}

struct Guesses {
    since: Instant,
    wrong: HashSet<Digest>,
}

/// The secrets that open the API.
pub(crate) struct Keys {
    api_url: String,
    /// Browsers share cookies between the ports of a host, so the name holds the port.
    pub cookie_name: String,
    token: Digest,
    stopping: CancellationToken,
    login_code: Mutex<Option<(Digest, Instant)>>,
    logins: Logins,
    plugins: Mutex<HashMap<Digest, Grant>>,
    guesses: Mutex<LruCache<IpAddr, Guesses>>,
}

impl Keys {
    pub fn new(token: &str, api_url: String, port: u16, logins: Logins, stopping: CancellationToken) -> Self {
        Self {
            api_url,
            cookie_name: format!("liao_{port}"),
            token: digest(token.trim()),
            stopping,
            login_code: Mutex::default(),
            logins,
            plugins: Mutex::default(),
            guesses: Mutex::new(LruCache::new(MAX_GUESSERS)),
        }
    }

    /// A code that logs in once, in place of the one before.
    pub fn new_login_code(&self) -> String {
        let code = new_secret();
        *self.login_code.lock() = Some((digest(&code), Instant::now()));
        code
    }

    /// Trades the operator's token or the login code for the value of a cookie.
    pub async fn log_in(&self, secret: &str, peer: IpAddr) -> Result<String> {
        let secret = digest(secret.trim());
        let code = self.login_code.lock().take_if(|(code, since)| *code == secret && since.elapsed() < CODE_LIFETIME);
        if code.is_none() {
            self.check_token(secret, peer)?;
        }
        let cookie = new_secret();
        self.logins.add(&cookie).await;
        Ok(cookie)
    }

    pub async fn log_out(&self, headers: &HeaderMap) {
        if let Some(cookie) = self.cookie(headers) {
            self.logins.remove(&cookie).await;
        }
    }

    pub fn identify(&self, method: &Method, headers: &HeaderMap, peer: IpAddr) -> Result<Caller> {
        let bearer = text(headers, "authorization").and_then(|value| value.split_once(' '));
        let known = match bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
            Some((_, token)) if token.starts_with(PLUGIN_PREFIX) => {
                self.plugins.lock().get(&digest(token)).map(|grant| grant.caller.clone())
            }
            Some((_, token)) => {
                self.check_token(digest(token.trim()), peer)?;
                Some(Caller::operator(self.stopping.clone()))
            }
            None => self.cookie(headers).map_or(Ok(None), |cookie| self.logged_in(&cookie, method, headers))?,
        };
        known.ok_or_else(|| ApiError::new(StatusCode::UNAUTHORIZED, "send a valid `Authorization: Bearer` token"))
    }

    fn logged_in(&self, cookie: &str, method: &Method, headers: &HeaderMap) -> Result<Option<Caller>> {
        check_origin(method, headers)?;
        Ok(self.logins.find(cookie).map(Caller::operator))
    }

    fn check_token(&self, token: Digest, peer: IpAddr) -> Result<()> {
        let network = network_of(peer);
        let mut all = self.guesses.lock();
        if all.get(&network).is_some_and(|guesses| guesses.since.elapsed() > GUESS_WINDOW) {
            all.remove(&network);
        }
        if all.get(&network).is_some_and(|guesses| guesses.wrong.len() >= MAX_GUESSES) {
            let problem = "too many wrong tokens from this address; try again in five minutes";
            return Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, problem));
        }
        if token == self.token {
            return Ok(());
        }
        let mut guesses = all.remove(&network).unwrap_or(Guesses { since: Instant::now(), wrong: HashSet::new() });
        guesses.wrong.insert(token);
        all.insert(network, guesses);
        Err(ApiError::new(StatusCode::UNAUTHORIZED, "the token is wrong, or the login link is used up"))
    }

    fn cookie(&self, headers: &HeaderMap) -> Option<String> {
        let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let cookies = lines.collect::<Vec<_>>().join(";");
        let mut pairs = cookies.split(';').filter_map(|pair| pair.trim().split_once('='));
        pairs.find(|(name, _)| *name == self.cookie_name).map(|(_, value)| value.to_owned())
    }

    fn new_grant(&self, plugin: &str, scopes: &[ApiScope]) -> Grant {
        let ended = self.stopping.child_token();
        let plugin = Some(plugin.to_owned());
        let caller = Caller { plugin, scopes: scopes.to_vec(), actions: Vec::new(), ended: ended.clone() };
        Grant { caller, _ends: ended.drop_guard() }
    }
}

impl ApiAccess for Keys {
    fn url(&self) -> String {
        self.api_url.clone()
    }

    fn grant(&self, plugin: &str, scopes: &[ApiScope]) -> String {
        let token = format!("{PLUGIN_PREFIX}{}", new_secret());
        self.plugins.lock().insert(digest(&token), self.new_grant(plugin, scopes));
        token
    }

    fn allow_actions(&self, token: &str, actions: &[String]) {
        if let Some(Grant { caller, .. }) = self.plugins.lock().get_mut(&digest(token)) {
            caller.scopes.push(ApiScope::Platform);
            caller.actions = actions.to_vec();
        }
    }

    fn revoke(&self, token: &str) {
        self.plugins.lock().remove(&digest(token));
    }
}

/// One subscriber has a whole IPv6 /64.
fn network_of(peer: IpAddr) -> IpAddr {
    match peer.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

/// Refuses what another page made a browser send. `SameSite` is not enough: it takes every port of a host for one site.
pub(crate) fn check_origin(method: &Method, headers: &HeaderMap) -> Result<()> {
    let own = match (text(headers, "sec-fetch-site"), text(headers, "origin")) {
        // The browser's own verdict also holds behind a proxy that rewrites `Host`.
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => origin.split_once("://").is_some_and(|(_, host)| Some(host) == text(headers, "host")),
        (None, None) => method.is_safe(),
    };
    if own { Ok(()) } else { Err(ApiError::forbidden("the request's `Origin` is not this server's")) }
}

pub(crate) fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
