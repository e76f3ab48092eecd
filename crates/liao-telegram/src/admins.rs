//! Who a group's admins are. A message does not say, so they are looked up now and then.

use std::{sync::Arc, time::Duration};

use liao_core::{message::Role, platform::Recent};
use serde_json::json;
use tokio::time::{Instant, timeout};

use crate::{api::Api, wire::Member};

const KEPT: Duration = Duration::from_secs(300);
/// After a look-up has failed, nobody counts as an admin for this long.
const KEPT_FAILURE: Duration = Duration::from_secs(30);
/// Other chats' messages wait meanwhile.
const PATIENCE: Duration = Duration::from_secs(2);
const MOST_GROUPS: usize = 1024;

#[derive(Clone)]
struct Known {
    until: Instant,
    roles: Arc<[(i64, Role)]>,
}

pub struct Admins(Recent<i64, Known>);

impl Default for Admins {
    fn default() -> Self {
        Self(Recent::new(MOST_GROUPS))
    }
}

impl Admins {
    /// Looks a group's admins up, unless that was done lately.
    pub async fn refresh(&self, api: &Api, group: i64) {
        if self.0.get(&group).is_some_and(|known| Instant::now() < known.until) {
            return;
        }
        let params = json!({ "chat_id": group });
        let (kept, admins) = match timeout(PATIENCE, api.call::<Vec<Member>>("getChatAdministrators", &params)).await {
            Ok(Ok(admins)) => (KEPT, admins),
            _ => (KEPT_FAILURE, Vec::new()),
        };
        let roles = admins.iter().map(|admin| (admin.user.id, admin.role())).collect();
        self.0.put(group, Known { until: Instant::now() + kept, roles });
    }

    pub fn forget(&self, group: i64) {
        self.0.take(&group);
    }

    pub fn role(&self, group: i64, user: i64) -> Role {
        let known = self.0.get(&group);
        let role = known.and_then(|known| known.roles.iter().find(|(admin, _)| *admin == user).map(|(_, role)| *role));
        role.unwrap_or_default()
    }
}
