//! Orders to a chat: stop, reset, quiet, erase, pin. Each is stored, and carried out before the chat's next step.

mod controls;
mod execution;
mod requests;
mod stops;

pub use self::{
    controls::cut_off,
    execution::{OrderNews, OrderParts, Orders},
    requests::{Order, Request, delete_timer},
};
