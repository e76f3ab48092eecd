//! Names for notes and schedules.

/// A short name for something that a person or a model has to type, which `taken` does not have yet.
pub(crate) fn new_id(taken: impl Fn(&str) -> bool) -> String {
    loop {
        // The letter keeps models from sending it as a number.
        let id = format!("{}{:04}", fastrand::char('p'..='z'), fastrand::u16(..10_000));
        if !taken(&id) {
            return id;
        }
    }
}
