//! The names of those who wrote lately. An `@username` comes without an id, and a mention needs a name.

use liao_core::platform::Recent;

use crate::wire::User;

const MOST_PEOPLE: usize = 2048;

pub struct People {
    ids: Recent<String, i64>,
    names: Recent<i64, String>,
}

impl Default for People {
    fn default() -> Self {
        Self { ids: Recent::new(MOST_PEOPLE), names: Recent::new(MOST_PEOPLE) }
    }
}

impl People {
    pub fn see(&self, user: &User) {
        self.names.put(user.id, user.name());
        if let Some(username) = &user.username {
            self.ids.put(username.to_lowercase(), user.id);
        }
    }

    pub fn id_of(&self, username: &str) -> Option<i64> {
        self.ids.get(&username.to_lowercase())
    }

    pub fn name_of(&self, id: i64) -> Option<String> {
        self.names.get(&id)
    }
}
