//! The server's own routes. Plugins bring theirs through the registry.

mod calls;
mod chats;
mod events;
mod failures;
mod media;
mod messages;
mod personas;
mod platforms;
mod plugins;
mod providers;
mod runs;
mod sessions;
mod settings;
mod status;
pub(crate) mod usage;

use axum::http::Method;
use liao_core::{routes::Audience, services::ApiScope};

use crate::{input::MAX_BODY, openapi, routes::Routes};

/// One line for each route: method, path, who may call it, handler, and what it does.
macro_rules! routes {
    ($($method:ident $path:literal $audience:ident $handler:path, $summary:literal;)*) => {{
        let mut routes = Routes::default();
        $(routes.add(Method::$method, $path, $audience, $handler, $summary, MAX_BODY);)*
        routes
    }};
}

pub(crate) fn routes() -> Routes {
    use Audience::{AnyToken, Operator, Scope};
    let [read, send, wake, kv, sessions] =
        [ApiScope::Read, ApiScope::Send, ApiScope::Wake, ApiScope::Kv, ApiScope::Sessions].map(Scope);
    let [model, platform] = [ApiScope::Model, ApiScope::Platform].map(Scope);
    let mut routes = routes! {
        GET "/openapi.json" AnyToken openapi::document, "This description";
        GET "/status" read status::get, "The accounts, the database and the model";
        GET "/events" read events::stream, "What happens on this node, as server-sent events";

        GET "/chats" read chats::list, "Chats, most recently active first";
        GET "/chats/{account}/{key}" read chats::get, "One chat";
        GET "/chats/{account}/{key}/messages" read messages::list, "Messages with their outcomes, newest first";
        GET "/chats/{account}/{key}/messages/{id}" read messages::get, "The message with this `seq`";
        GET "/chats/{account}/{key}/outbox" read messages::queued, "What waits to be sent, oldest first";
        POST "/chats/{account}/{key}/wake" wake chats::wake, "Wake a chat with a note for the model";
        PUT "/chats/{account}/{key}/reminders/{id}" wake chats::remind, "Set text that follows the chat's history";
        DELETE "/chats/{account}/{key}/reminders/{id}" wake chats::stop_reminding, "Remove a reminder";
        POST "/chats/{account}/{key}/orders" Operator chats::order, "Stop a run, or start the conversation afresh";
        POST "/playground/{key}" Operator messages::simulate, "Write in a chat of account 0 as a made-up person";

        POST "/chats/{account}/{key}/completions" model calls::complete, "Ask a model, with no history and no tools";
        POST "/accounts/{account}/actions/{action}" platform calls::act, "Call an action of the chat platform";

        GET "/runs" read runs::list, "Runs with their traces, newest first";
        GET "/chats/{account}/{key}/runs/{id}" read runs::get, "One run with its trace";
        GET "/failures" read failures::list, "Failed runs, judgings and sends, newest first";
        GET "/usage" read usage::sum, "Tokens and money, summed";
        GET "/activity" read usage::activity, "Message counts by hour";
        GET "/budget" read usage::budget, "Today's spending and its limits";

        GET "/media/{hash}" read media::get, "A stored picture, voice message or video";

        GET "/plugins" read plugins::list, "Plugins with their state and components";
        GET "/plugins/{plugin}/kv" kv plugins::values, "A plugin's values, in the order of their keys";
        GET "/plugins/{plugin}/kv/{key}" kv plugins::value, "One value";
        PUT "/plugins/{plugin}/kv/{key}" kv plugins::set_value, "Set a value";
        DELETE "/plugins/{plugin}/kv/{key}" kv plugins::delete_value, "Remove a value";
        GET "/permissions" Operator settings::permissions, "Tools and commands, and who may use each";

        POST "/sessions" sessions sessions::open, "Open a session on a chat of its own";
        POST "/sessions/{id}/messages" sessions sessions::post, "Log a message in the session's chat";
        POST "/sessions/{id}/step" sessions sessions::step, "Do what there is to do, at most one run";
        DELETE "/sessions/{id}" sessions sessions::close, "Close a session; its chat stays";

        GET "/settings" Operator settings::get, "The settings that can be changed here";
        PATCH "/settings" Operator settings::edit, "Change `liao.toml`";
        GET "/settings/problems" Operator settings::problems, "What keeps `liao.toml` from being in force";
        PUT "/persona" Operator personas::set, "Set the bot's persona";
        PUT "/persona/file" Operator personas::choose, "Give the bot a persona from `personas/`";
        POST "/personas/copies" Operator personas::copy, "Copy a character card under another name";
        GET "/personas" Operator personas::list, "The personas in `personas/`";
        GET "/chats/{account}/{key}/settings" Operator settings::of_chat, "A chat's settings and persona";
        PUT "/chats/{account}/{key}/persona" Operator personas::set_in_chat, "Set a chat's persona";
        PUT "/chats/{account}/{key}/persona/file" Operator personas::choose_in_chat, "Give a chat one from `personas/`";
        GET "/providers" Operator providers::list, "The providers, without their keys, and the presets";
        POST "/providers" Operator providers::save, "Add or change a provider";
        DELETE "/providers/{name}" Operator providers::remove, "Remove a provider";
        POST "/provider-tests" Operator providers::test, "Make one small call to a provider, saving nothing";
        GET "/platforms" Operator platforms::list, "The platforms, without their tokens, and the codes for becoming admin";
        POST "/platforms" Operator platforms::save, "Add a platform, or replace the one of the same account";
        DELETE "/platforms/{account}" Operator platforms::remove, "Remove a platform";
        GET "/setup" Operator status::setup, "How far the set-up has come";
        GET "/gateway" Operator status::gateway, "What to paste into NapCat";
    };
    let summary = "Send a message as the bot";
    routes.add(Method::POST, "/chats/{account}/{key}/messages", send, messages::send, summary, messages::SEND_BODY);
    let summary = "Add a character card or a text to `personas/`, replacing nothing";
    routes.add(Method::POST, "/personas", Operator, personas::add, summary, personas::UPLOAD_BODY);
    routes
}
