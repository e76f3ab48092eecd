//! Who is calling.

use parking_lot::Mutex;

/// The secrets that open the API.
#[derive(Default)]
pub(crate) struct Keys {
    login_code: Mutex<Option<String>>,
}

impl Keys {
    /// A code that logs in once, in place of the one before.
    pub fn new_login_code(&self) -> String {
        self.login_code.lock().insert(new_secret()).clone()
    }
}

fn new_secret() -> String {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    hex::encode(bytes)
}
