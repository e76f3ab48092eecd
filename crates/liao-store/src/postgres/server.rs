//! How to reach the server.

use std::{error::Error as _, path::Path, sync::Arc, time::Duration};

use liao_core::{message::without_bom, store::StoreError};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::{
    Client, Config, Connection, Socket,
    config::{Host, SslMode},
    error::SqlState,
    tls::MakeTlsConnect,
};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{StoreSettings, sql::Result};

/// A connection's socket, which someone must poll.
pub(crate) type Link = Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>;

pub(crate) struct Server {
    config: Config,
    tls: MakeRustlsConnect,
    patience: Duration,
    /// Tells this process's news from other nodes'.
    pub node: u64,
}

impl Server {
    pub fn new(settings: &StoreSettings, home: &Path) -> Result<Self> {
        // The certificate is checked whenever there is TLS, so these all mean the same.
        let url = settings.url.replace("sslmode=verify-full", "sslmode=require");
        let url = url.replace("sslmode=verify-ca", "sslmode=require");
        let mut config: Config =
            url.parse().map_err(|error| StoreError::Failed(format!("store.url: {}", explain(&error))))?;
        if config.get_ssl_mode() == SslMode::Prefer {
            let local = settings.ca_file.is_none() && config.get_hosts().iter().all(is_local);
            config.ssl_mode(if local { SslMode::Disable } else { SslMode::Require });
        }
        if config.get_application_name().is_none() {
            config.application_name("liao");
        }
        // Without these, a machine that is lost would be waited for for hours.
        let probe = Duration::from_secs(5);
        config.keepalives_idle(probe).keepalives_interval(probe).keepalives_retries(2).tcp_user_timeout(probe * 3);

        let authority = settings.ca_file.as_ref().map(|file| home.join(file));
        let tls = tls(config.get_ssl_mode(), authority.as_deref())
            .map_err(|error| StoreError::Failed(format!("cannot set up TLS for PostgreSQL: {error}")))?;
        let patience = Duration::from_secs(settings.connect_timeout_secs.get().into());
        config.connect_timeout(patience);
        Ok(Self { patience: patience * config.get_hosts().len().max(1) as u32, config, tls, node: random()? })
    }

    /// Connects. Whatever stops that may pass, as when a password is being changed.
    pub async fn connect(&self) -> Result<(Client, Link)> {
        let cause = match tokio::time::timeout(self.patience, self.config.connect(self.tls.clone())).await {
            Ok(Ok(connected)) => return Ok(connected),
            Ok(Err(error)) => explain(&error),
            Err(_) => format!("no answer in {} s", self.patience.as_secs()),
        };
        let fix = match cause.contains("TLS") {
            true => "; name the server's authority in store.ca_file, or on a trusted network add `?sslmode=disable`",
            false => "",
        };
        Err(StoreError::Unavailable(format!("cannot connect to PostgreSQL: {cause}{fix}")))
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

fn tls(mode: SslMode, authority: Option<&Path>) -> Result<MakeRustlsConnect, Box<dyn std::error::Error>> {
    #[expect(deprecated, reason = "ring is the one provider that the binary is built with")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let mut roots = RootCertStore::empty();
    let builder = match authority {
        None if mode == SslMode::Disable => builder.with_root_certificates(roots),
        None => builder.with_platform_verifier()?,
        Some(file) => {
            let about = |problem: String| format!("store.ca_file {}: {problem}", file.display());
            let pem = std::fs::read_to_string(file).map_err(|error| about(error.to_string()))?;
            let certificates = CertificateDer::pem_slice_iter(without_bom(&pem).as_bytes());
            if roots.add_parsable_certificates(certificates.flatten()).0 == 0 {
                return Err(about("it holds no PEM certificate".into()).into());
            }
            builder.with_root_certificates(roots)
        }
    };
    Ok(MakeRustlsConnect::new(builder.with_no_client_auth()))
}

pub(crate) fn random() -> Result<u64> {
    getrandom::u64().map_err(|error| StoreError::Failed(format!("the system gives no random numbers: {error}")))
}

/// An error's cause, without the server's details, which can quote a row.
fn explain(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}

pub(crate) fn classify(error: tokio_postgres::Error) -> StoreError {
    if error.code().is_some_and(|code| [SqlState::DATA_CORRUPTED, SqlState::INDEX_CORRUPTED].contains(code)) {
        return crate::damage::damaged(crate::sql::Dialect::Postgres, explain(&error));
    }
    // The classes: connection, transaction state, rollback, resources, locks, operator's action, system.
    let passing =
        |code: &SqlState| ["08", "25", "40", "53", "55", "57", "58"].iter().any(|c| code.code().starts_with(c));
    match error.code().is_none_or(passing) {
        true => StoreError::Unavailable(explain(&error)),
        false => StoreError::Failed(explain(&error)),
    }
}
