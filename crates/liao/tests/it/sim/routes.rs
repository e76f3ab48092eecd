//! Plugins' API routes, called without a server.

use liao_core::{
    ids::ChatId,
    routes::{ApiError, ApiRequest, Method},
};
use serde_json::Value;

use super::Sim;

impl Sim {
    /// Calls the route at `path` below a chat. The answer is null where it has no body.
    pub async fn api(&self, method: &str, chat: &ChatId, path: &str, body: Value) -> Result<Value, ApiError> {
        let method: Method = method.parse().unwrap();
        let components = self.bot().registry.snapshot();
        let (route, params) = components.route(&method, &format!("/chats/{chat}/{path}").replace('%', "%25"))?;
        let answer =
            route.call(&ApiRequest { method, params, query: String::new(), body: body.to_string().into() }).await?;
        Ok(answer.map_or(Value::Null, |json| serde_json::from_str(&json).unwrap()))
    }
}
