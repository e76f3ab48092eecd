//! The access token. It is renewed by whoever needs it next, so there is no timer that could stop.

use std::{sync::Arc, time::Duration};

use liao_core::{
    host::{HttpRequest, Method, Network},
    platform::Trouble,
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tokio::{sync::Mutex, time::Instant};

use crate::{
    codes::{self, number},
    settings::QqOfficialSettings,
};

/// QQ hands out the same token again until its last minute.
const RENEWED_BEFORE: Duration = Duration::from_secs(45);
const LONGEST_LIFE: u64 = 7200;
/// The AppID is unknown, or the secret wrong.
const BAD_CREDENTIALS: [u64; 3] = [10004, 100007, 100016];

pub struct Token {
    network: Arc<dyn Network>,
    url: String,
    app_id: String,
    secret: SecretString,
    /// With the time at which it is renewed.
    current: Mutex<Option<(SecretString, Instant)>>,
}

impl Token {
    pub fn new(settings: &QqOfficialSettings, network: Arc<dyn Network>) -> Self {
        Self {
            network,
            url: format!("{}/app/getAppAccessToken", settings.api_url.trim_end_matches('/')),
            app_id: settings.app_id.clone(),
            secret: settings.secret.clone(),
            current: Mutex::default(),
        }
    }

    /// The token as QQ wants to be shown it.
    pub async fn authorization(&self) -> Result<String, Trouble> {
        let mut current = self.current.lock().await;
        let (token, _) = match &*current {
            Some(valid @ (_, renewal)) if Instant::now() < *renewal => valid,
            _ => &*current.insert(self.fetch().await?),
        };
        Ok(format!("QQBot {}", token.expose_secret()))
    }

    /// QQ has refused it.
    pub async fn forget(&self) {
        *self.current.lock().await = None;
    }

    async fn fetch(&self) -> Result<(SecretString, Instant), Trouble> {
        let asked = Instant::now();
        let body = json!({ "appId": self.app_id, "clientSecret": self.secret.expose_secret() });
        let request = HttpRequest::new(Method::POST, self.url.clone(), (&body).into());
        let response = self.network.request(request).await.map_err(Trouble::unreachable)?;
        let code = serde_json::from_slice::<Value>(&response.body).ok().and_then(|answer| number(&answer["code"]));
        if code.is_some_and(|code| BAD_CREDENTIALS.contains(&code)) {
            return Err(Trouble::BadCredentials);
        }
        let answer = codes::read(&response)?;
        let token = answer["access_token"].as_str().ok_or_else(|| Trouble::unreachable("no `access_token`"))?;
        let life = Duration::from_secs(number(&answer["expires_in"]).unwrap_or(LONGEST_LIFE).min(LONGEST_LIFE));
        Ok((token.into(), asked + life.saturating_sub(RENEWED_BEFORE).max(life / 4)))
    }
}
