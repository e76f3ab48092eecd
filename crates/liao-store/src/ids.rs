//! How the id of a person or a message is stored: its short id in an integer column, and beside that its text, unless
//! the integer is all of it. So OneBot's rows hold numbers alone, and one index finds an id in either form.

use liao_core::ids::{MessageId, UserId};

use crate::sql::Row;

/// The text column of a person.
pub(crate) fn person_text(person: &UserId) -> Option<String> {
    person.as_onebot().is_none().then(|| person.to_string())
}

/// The same for a key or a comparison, where a null will not do.
pub(crate) fn person_key(person: &UserId) -> String {
    person_text(person).unwrap_or_default()
}

/// The text column of a message's id.
pub(crate) fn message_text(id: &MessageId) -> Option<String> {
    id.as_number().is_none().then(|| id.to_string())
}

/// Text that cannot be read is nobody's, and above all not that of OneBot's person with the same digits.
pub(crate) fn read_person(row: &dyn Row, short: usize, text: usize) -> UserId {
    match &*row.text(text) {
        "" => UserId::onebot(row.int(short)),
        text => text.parse().unwrap_or_default(),
    }
}

pub(crate) fn read_message_id(row: &dyn Row, short: usize, text: usize) -> Option<MessageId> {
    match row.maybe_text(text) {
        Some(text) => text.parse().ok(),
        None => row.maybe_int(short).map(MessageId::number),
    }
}
