//! The guarded fetcher.

mod guard;

use std::{error::Error, io, net::IpAddr};

use async_trait::async_trait;
use liao_core::host::{FetchError, FetchRequest, Fetched, Fetcher, is_own_network};
use reqwest::{Client, Response, StatusCode, header};
use tokio::sync::OnceCell;
use url::{Host, Url};

pub use self::guard::is_public;
use self::guard::{Guard, Refusal};
use crate::{FetchSettings, buffer, client};

const MAX_REDIRECTS: usize = 5;

/// How a request reaches its server.
#[derive(Clone, Copy)]
enum Route {
    /// For a link from anyone. It ignores the proxy variables: a proxy looks names up itself, behind the guard's back.
    Guarded,
    /// For a server on the operator's own network, which a proxy could not reach.
    Direct,
    /// For any other server that the operator named. It follows the proxy variables.
    Proxied,
}

pub struct GuardedFetcher {
    guard: Guard,
    /// One for each route, built on first use, since each loads the system's certificates.
    clients: [OnceCell<Client>; 3],
}

impl GuardedFetcher {
    pub fn new(settings: &FetchSettings) -> Self {
        Self { guard: Guard::new(&settings.allow_hosts), clients: Default::default() }
    }

    fn route(&self, url: &Url, configured: bool) -> Result<Route, FetchError> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(FetchError::Refused(format!("only http and https are fetched, not {}", url.scheme())));
        }
        if configured {
            return Ok(if url.host_str().is_some_and(is_own_network) { Route::Direct } else { Route::Proxied });
        }
        let address: Option<IpAddr> = match url.host() {
            Some(Host::Ipv4(address)) => Some(address.into()),
            Some(Host::Ipv6(address)) => Some(address.into()),
            _ => None,
        };
        // An address that is written out never reaches the resolver.
        if let Some(address) = address {
            self.guard.check(&address.to_string(), address).map_err(|refusal| explain(&refusal))?;
        }
        Ok(Route::Guarded)
    }

    async fn client(&self, route: Route) -> io::Result<&Client> {
        let build = || {
            let builder = client::builder().pool_max_idle_per_host(2);
            client::build(match route {
                Route::Guarded => builder.no_proxy().dns_resolver(self.guard.clone()),
                Route::Direct => builder.no_proxy(),
                Route::Proxied => builder,
            })
        };
        self.clients[route as usize].get_or_try_init(build).await
    }

    async fn follow(&self, mut request: FetchRequest) -> Result<Fetched, FetchError> {
        let mut url =
            Url::parse(request.url.trim()).map_err(|error| FetchError::Refused(format!("bad link: {error}")))?;
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send(&url, &request).await?;
            let location = response.headers().get(header::LOCATION).filter(|_| response.status().is_redirection());
            let Some(location) = location else {
                return read(response, request.max_bytes).await;
            };
            let next = url.join(&String::from_utf8_lossy(location.as_bytes())).map_err(|error| explain(&error))?;
            if next.origin() != url.origin() {
                request = FetchRequest::get(next.as_str(), request.max_bytes);
            } else if !matches!(response.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT) {
                request.json = None;
            }
            url = next;
        }
        Err(FetchError::Failed(format!("more than {MAX_REDIRECTS} redirects")))
    }

    async fn send(&self, url: &Url, request: &FetchRequest) -> Result<Response, FetchError> {
        let client = self.client(self.route(url, request.configured)?).await.map_err(|error| explain(&error))?;
        let builder = match &request.json {
            Some(body) => client.post(url.clone()).json(body),
            None => client.get(url.clone()),
        };
        let builder = request.headers.iter().fold(builder, |builder, (name, value)| builder.header(name, value));
        builder.send().await.map_err(|error| explain(&error.without_url()))
    }
}

#[async_trait]
impl Fetcher for GuardedFetcher {
    async fn fetch(&self, request: FetchRequest) -> Result<Fetched, FetchError> {
        let timeout = request.timeout;
        let late = |_| FetchError::Failed(format!("no complete answer within {timeout:?}"));
        tokio::time::timeout(timeout, self.follow(request)).await.map_err(late)?
    }
}

pub(crate) async fn read_body(response: &mut Response, max_bytes: usize) -> Result<Vec<u8>, FetchError> {
    if response.content_length().is_some_and(|length| length > max_bytes as u64) {
        return Err(FetchError::TooLarge(max_bytes));
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| explain(&error.without_url()))? {
        if body.len() + chunk.len() > max_bytes {
            return Err(FetchError::TooLarge(max_bytes));
        }
        buffer::reserve(&mut body, chunk.len());
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

async fn read(mut response: Response, max_bytes: usize) -> Result<Fetched, FetchError> {
    let body = read_body(&mut response, max_bytes).await?;
    let content_type = response.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    Ok(Fetched {
        url: response.url().to_string(),
        status: response.status().as_u16(),
        content_type: content_type.map(Into::into),
        body: body.into(),
    })
}

/// The client's own errors only say that something failed; the cause lies at the bottom.
fn explain(error: &(dyn Error + 'static)) -> FetchError {
    match error.source() {
        Some(source) => explain(source),
        None if error.is::<Refusal>() => FetchError::Refused(error.to_string()),
        None => FetchError::Failed(error.to_string()),
    }
}
