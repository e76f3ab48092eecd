//! A server's logins, each of which is an account.

use std::sync::Arc;

use liao_core::{
    platform::{PlatformEvent, Presence, Trouble},
    store::StoreError,
};
use serde_json::Value;

use crate::{login::Login, server::Server};

const ONLINE: u64 = 1;

struct Known {
    login: Arc<Login>,
    presence: Presence,
    /// Its number on this connection, by which alone some events name it.
    number: Option<u64>,
}

pub struct Logins {
    server: Arc<Server>,
    known: Vec<Known>,
    /// Has the server's troubles until a login is known.
    stand_in: Option<Presence>,
}

impl Logins {
    pub fn new(server: Arc<Server>) -> Self {
        Self { stand_in: Some(Presence::new(&server.parts, server.stand_in.clone())), server, known: Vec::new() }
    }

    pub fn fail(&mut self, trouble: &Trouble) {
        let presences = self.known.iter_mut().map(|known| &mut known.presence).chain(&mut self.stand_in);
        presences.for_each(|presence| presence.fail(trouble.clone()));
    }

    pub fn disconnect(&mut self) {
        self.known.iter_mut().for_each(|known| known.presence.down());
    }

    /// These are all that the server has now.
    pub async fn replace(&mut self, logins: &[Value]) -> Result<(), StoreError> {
        for known in &mut self.known {
            known.number = None;
            known.presence.troubles().report(None);
            if !logins.iter().filter_map(identity).any(|(platform, user)| known.login.is(platform, user)) {
                known.presence.down();
            }
        }
        for login in logins {
            self.update(login).await?;
        }
        if let Some(stand_in) = &mut self.stand_in {
            stand_in.fail(Trouble::NoLogin);
        }
        Ok(())
    }

    /// Takes note of a login as the server describes it in full.
    pub async fn update(&mut self, described: &Value) -> Result<(), StoreError> {
        let Some(known) = self.connect(described).await? else { return Ok(()) };
        known.number = described["sn"].as_u64();
        if let Some(name) = described["user"]["nick"].as_str().or(described["user"]["name"].as_str()) {
            known.presence.name(name);
        }
        let online = described["status"].as_u64().is_none_or(|status| status == ONLINE);
        let login = &known.login;
        login.server.parts.inbox.receive(PlatformEvent::Online { account: login.account.clone(), online });
        Ok(())
    }

    pub fn remove(&mut self, described: &Value) {
        if let Some(place) = self.place_of(described) {
            self.known[place].presence.down();
        }
    }

    /// The login that an event is about, connected. Older servers name it in the event itself.
    pub async fn of_event(&mut self, event: &Value) -> Result<Option<Arc<Login>>, StoreError> {
        let described = if identity(event).is_some() && event["self_id"].is_string() { event } else { &event["login"] };
        Ok(self.connect(described).await?.map(|known| known.login.clone()))
    }

    async fn connect(&mut self, described: &Value) -> Result<Option<&mut Known>, StoreError> {
        let Some(place) = self.place_of(described).or_else(|| self.add(described)) else { return Ok(None) };
        let known = &mut self.known[place];
        known.presence.up(known.login.clone()).await?;
        Ok(Some(known))
    }

    fn place_of(&self, described: &Value) -> Option<usize> {
        self.known.iter().position(|known| match identity(described) {
            Some((platform, user)) => known.login.is(platform, user),
            None => known.number.is_some() && known.number == described["sn"].as_u64(),
        })
    }

    fn add(&mut self, described: &Value) -> Option<usize> {
        let (platform, user) = identity(described)?;
        let login = Arc::new(Login::new(self.server.clone(), platform, user)?);
        let presence = Presence::new(&self.server.parts, login.account.clone());
        self.known.push(Known { login, presence, number: None });
        self.stand_in = None;
        Some(self.known.len() - 1)
    }
}

/// A login's platform and its own id there. One that is still logging in has neither.
fn identity(described: &Value) -> Option<(&str, &str)> {
    described["platform"].as_str().zip(described["self_id"].as_str().or(described["user"]["id"].as_str()))
}
