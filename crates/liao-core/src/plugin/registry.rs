//! The components that plugins have registered.

use std::{
    any::Any,
    cmp::Reverse,
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use serde::{Serialize, Serializer};

use crate::{
    erasure::Eraser,
    pipeline::{Event, Hook, HookOptions, MessageHook, NoticeHook, Priority},
    platform::{EventParser, SegmentParser},
    plugin::{Command, CommandSpec, TimerHandler},
    routes::{ApiError, BadRoute, Method, PathParams, Resource, Route, Routes},
    session::{Expertise, GateAdapter, PromptAdapter},
    tool::{AnyTool, Tool},
};

/// The kind of a component.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ComponentKind {
    /// A [`Tool`].
    Tool,
    /// A [`Hook`], a [`MessageHook`] or a [`NoticeHook`].
    Hook,
    /// An [`EventParser`] or a [`SegmentParser`].
    Parser,
    /// A [`Command`].
    Command,
    /// A value that other plugins look up, or an [`Expertise`].
    Service,
    /// A [`TimerHandler`].
    Timer,
    /// An [`Eraser`].
    Eraser,
    /// A [`GateAdapter`] or a [`PromptAdapter`].
    Adapter,
    /// [`Routes`] of the HTTP API.
    Route,
}

/// A component's full name, written `plugin:kind:name`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The plugin that registered it.
    pub plugin: Arc<str>,
    /// Its kind.
    pub kind: ComponentKind,
    /// Its name.
    pub name: Arc<str>,
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kind = match self.kind {
            ComponentKind::Tool => "tool",
            ComponentKind::Hook => "hook",
            ComponentKind::Parser => "parser",
            ComponentKind::Command => "command",
            ComponentKind::Service => "service",
            ComponentKind::Timer => "timer",
            ComponentKind::Eraser => "eraser",
            ComponentKind::Adapter => "adapter",
            ComponentKind::Route => "route",
        };
        write!(f, "{}:{kind}:{}", self.plugin, self.name)
    }
}

impl Serialize for Signature {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A component and its signature.
#[derive(Clone)]
pub struct Registered<T> {
    /// Its signature.
    pub signature: Signature,
    /// The component.
    pub item: T,
}

/// A hook, with where and how it runs.
pub type EventHook = (Event, HookOptions, Arc<dyn Hook>);

/// Everything that is registered at one moment. A run keeps the snapshot that it began with.
#[derive(Clone, Default)]
pub struct Components {
    /// Tools, by name, so that the prompt does not depend on the order of loading.
    pub tools: Vec<Registered<AnyTool>>,
    /// Pipeline hooks, in the order in which they run.
    pub hooks: Vec<Registered<EventHook>>,
    /// Message hooks, in the order in which they run.
    pub message_hooks: Vec<Registered<(HookOptions, Arc<dyn MessageHook>)>>,
    /// Notice hooks, in the order in which they run.
    pub notice_hooks: Vec<Registered<(HookOptions, Arc<dyn NoticeHook>)>>,
    /// Event parsers, in the order in which they are asked.
    pub event_parsers: Vec<Registered<(Priority, Arc<dyn EventParser>)>>,
    /// Segment parsers, in the order in which they are asked.
    pub segment_parsers: Vec<Registered<(Priority, Arc<dyn SegmentParser>)>>,
    /// Commands.
    pub commands: Vec<Registered<(CommandSpec, Arc<dyn Command>)>>,
    /// Services.
    pub services: Vec<Registered<Arc<dyn Any + Send + Sync>>>,
    /// Timer handlers, at most one for each plugin.
    pub timer_handlers: Vec<Registered<Arc<dyn TimerHandler>>>,
    /// Erasers, at most one for each plugin.
    pub erasers: Vec<Registered<Arc<dyn Eraser>>>,
    /// The gate that stands in for the built-in one; at most one.
    pub gates: Vec<Registered<Arc<dyn GateAdapter>>>,
    /// What tells the gate which questions the bot can answer; at most one for each plugin.
    pub expertise: Vec<Registered<Arc<dyn Expertise>>>,
    /// The prompt adapter that stands in for the built-in one; at most one.
    pub prompts: Vec<Registered<Arc<dyn PromptAdapter>>>,
    /// Routes of the HTTP API, each entry named by the path that they start with.
    pub routes: Vec<Registered<Arc<Resource>>>,
}

/// Evaluates `$body` with `$list` bound to each of the lists in turn.
macro_rules! each_list {
    ($components:expr, $list:ident => $body:expr) => {
        each_list!($components, $list => $body; tools hooks message_hooks notice_hooks event_parsers segment_parsers commands services timer_handlers erasers gates expertise prompts routes)
    };
    ($components:expr, $list:ident => $body:expr; $($field:ident)*) => {{
        let Components { $($field),* } = $components;
        $({ let $list = $field; $body; })*
    }};
}

impl Components {
    /// The signature of every component.
    pub fn signatures(&self) -> Vec<&Signature> {
        let mut signatures = Vec::new();
        each_list!(self, list => signatures.extend(list.iter().map(|entry| &entry.signature)));
        signatures
    }

    /// Whether a plugin has any component here.
    pub fn has_plugin(&self, plugin: &str) -> bool {
        let mut found = false;
        each_list!(self, list => found = found || list.iter().any(|entry| *entry.signature.plugin == *plugin));
        found
    }

    /// The service with this signature, if it is a `T`.
    pub fn service<T: Any + Clone>(&self, signature: &str) -> Option<T> {
        let entry = self.services.iter().find(|entry| entry.signature.to_string() == signature)?;
        entry.item.downcast_ref().cloned()
    }

    /// The route for a request to `path` below `/api/v1`, and the parameters in that path.
    pub fn route(&self, method: &Method, path: &str) -> Result<(&Route, PathParams), ApiError> {
        let found = self.routes.iter().find_map(|entry| entry.item.find(method, path));
        found.unwrap_or_else(|| Err(ApiError::no_such("route, or its plugin is off")))
    }

    fn remove(&mut self, unwanted: impl Fn(&Signature) -> bool) {
        each_list!(self, list => list.retain(|entry| !unwanted(&entry.signature)));
    }
}

/// The components of all loaded plugins. Clones share them.
#[derive(Clone, Default)]
pub struct Registry(Arc<RegistryInner>);

#[derive(Default)]
struct RegistryInner {
    current: ArcSwap<Components>,
    /// Keeps changes from overwriting each other; readers never take it.
    changing: Mutex<Draft>,
}

#[derive(Default)]
struct Draft {
    components: Arc<Components>,
    holds: usize,
}

/// While it exists, changes to the registry stay out of its snapshots. See [`Registry::hold`].
#[must_use]
pub struct RegistryHold(Registry);

impl Drop for RegistryHold {
    fn drop(&mut self) {
        self.0.edit(|draft| draft.holds -= 1);
    }
}

impl Registry {
    /// What is registered now.
    pub fn snapshot(&self) -> Arc<Components> {
        self.0.current.load_full()
    }

    /// A handle through which `plugin` registers its components.
    pub fn registrar(&self, plugin: &str) -> Registrar {
        Registrar { registry: self.clone(), plugin: plugin.into(), closed: Arc::default() }
    }

    /// Makes the changes from now until the hold is dropped appear at once, so that no run begins in the gap between
    /// a guard and its successor. It delays everyone's changes, so keep it brief.
    pub fn hold(&self) -> RegistryHold {
        self.edit(|draft| draft.holds += 1);
        RegistryHold(self.clone())
    }

    fn change<T>(&self, change: impl FnOnce(&mut Components) -> T) -> T {
        self.edit(|draft| change(Arc::make_mut(&mut draft.components)))
    }

    fn edit<T>(&self, edit: impl FnOnce(&mut Draft) -> T) -> T {
        let mut draft = self.0.changing.lock();
        let result = edit(&mut draft);
        if draft.holds == 0 {
            self.0.current.store(draft.components.clone());
        }
        result
    }
}

/// Why a component was not registered.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum RegisterError {
    /// Tools, commands, adapters and routes share one namespace each; other components need only a signature of their own.
    #[error("the name is taken by {0}")]
    Taken(Signature),
    /// The plugin has been unloaded.
    #[error("the plugin is unloaded")]
    Closed,
    /// A route is malformed, or lies where the server has its own.
    #[error(transparent)]
    Route(#[from] BadRoute),
}

/// Registers one plugin's components.
#[derive(Clone)]
pub struct Registrar {
    registry: Registry,
    plugin: Arc<str>,
    closed: Arc<AtomicBool>,
}

impl Registrar {
    /// Adds a tool.
    pub fn tool(&self, tool: impl Tool) -> Result<(), RegisterError> {
        let tool = AnyTool::new(tool);
        let name = tool.spec.name.clone();
        self.add(ComponentKind::Tool, &name, tool, |all| &mut all.tools, |tool| tool.spec.name.clone())
    }

    /// Adds a hook at `event`.
    pub fn hook(
        &self,
        name: &str,
        event: Event,
        options: impl Into<HookOptions>,
        hook: impl Hook,
    ) -> Result<(), RegisterError> {
        let item = (event, options.into(), Arc::new(hook) as _);
        self.add(ComponentKind::Hook, name, item, |all| &mut all.hooks, |item| Reverse(item.1.priority))
    }

    /// Adds a hook that sees messages before any model does.
    pub fn message_hook(
        &self,
        name: &str,
        options: impl Into<HookOptions>,
        hook: impl MessageHook,
    ) -> Result<(), RegisterError> {
        let item = (options.into(), Arc::new(hook) as _);
        self.add(ComponentKind::Hook, name, item, |all| &mut all.message_hooks, |item| Reverse(item.0.priority))
    }

    /// Adds a hook that is told of joins, leaves, requests and edits.
    pub fn notice_hook(
        &self,
        name: &str,
        options: impl Into<HookOptions>,
        hook: impl NoticeHook,
    ) -> Result<(), RegisterError> {
        let item = (options.into(), Arc::new(hook) as _);
        self.add(ComponentKind::Hook, name, item, |all| &mut all.notice_hooks, |item| Reverse(item.0.priority))
    }

    /// Adds a parser to the chain for events.
    pub fn event_parser(&self, name: &str, priority: Priority, parser: impl EventParser) -> Result<(), RegisterError> {
        let item = (priority, Arc::new(parser) as _);
        self.add(ComponentKind::Parser, name, item, |all| &mut all.event_parsers, |item| Reverse(item.0))
    }

    /// Adds a parser to the chain for segments.
    pub fn segment_parser(
        &self,
        name: &str,
        priority: Priority,
        parser: impl SegmentParser,
    ) -> Result<(), RegisterError> {
        let item = (priority, Arc::new(parser) as _);
        self.add(ComponentKind::Parser, name, item, |all| &mut all.segment_parsers, |item| Reverse(item.0))
    }

    /// Adds a command.
    pub fn command(&self, command: impl Command) -> Result<(), RegisterError> {
        let spec = command.spec();
        let name = spec.name.clone();
        self.add(ComponentKind::Command, &name, (spec, Arc::new(command) as _), |all| &mut all.commands, |_| ())
    }

    /// Adds a service, which others get from [`Components::service`] as the same type.
    pub fn service<T: Any + Clone + Send + Sync>(&self, name: &str, service: T) -> Result<(), RegisterError> {
        self.add(ComponentKind::Service, name, Arc::new(service) as _, |all| &mut all.services, |_| ())
    }

    /// Sets the handler of the plugin's timers.
    pub fn timer_handler(&self, handler: impl TimerHandler) -> Result<(), RegisterError> {
        self.add(ComponentKind::Timer, "timers", Arc::new(handler) as _, |all| &mut all.timer_handlers, |_| ())
    }

    /// Sets what erases the things that the plugin keeps.
    pub fn eraser(&self, eraser: impl Eraser) -> Result<(), RegisterError> {
        self.add(ComponentKind::Eraser, "erase", Arc::new(eraser) as _, |all| &mut all.erasers, |_| ())
    }

    /// Sets what tells the gate which open questions the plugin lets the bot answer.
    pub fn expertise(&self, expertise: impl Expertise + 'static) -> Result<(), RegisterError> {
        self.add(ComponentKind::Service, "expertise", Arc::new(expertise) as _, |all| &mut all.expertise, |_| ())
    }

    /// Replaces the running bot's gate. To build on the built-in one, first take it from
    /// [`ChatCore::default_adapters`](crate::session::ChatCore::default_adapters).
    pub fn gate(&self, gate: impl GateAdapter + 'static) -> Result<(), RegisterError> {
        self.add(ComponentKind::Adapter, "gate", Arc::new(gate) as _, |all| &mut all.gates, |_| ())
    }

    /// Replaces the running bot's prompt adapter, likewise.
    pub fn prompt(&self, prompt: impl PromptAdapter + 'static) -> Result<(), RegisterError> {
        self.add(ComponentKind::Adapter, "prompt", Arc::new(prompt) as _, |all| &mut all.prompts, |_| ())
    }

    /// Adds routes to the HTTP API.
    pub fn routes<State: Clone + Send + Sync + 'static>(&self, routes: Routes<State>) -> Result<(), RegisterError> {
        let resource = Arc::new(routes.into_resource(&self.plugin)?);
        self.add(ComponentKind::Route, resource.root(), resource.clone(), |all| &mut all.routes, |_| ())
    }

    /// Removes one of the plugin's components.
    pub fn remove(&self, kind: ComponentKind, name: &str) {
        self.while_open(|all| {
            all.remove(|other| other.plugin == self.plugin && other.kind == kind && *other.name == *name)
        });
    }

    /// Removes all that the plugin registered, and refuses whatever it registers later.
    pub fn close(&self) {
        self.while_open(|all| {
            self.closed.store(true, Ordering::Relaxed);
            all.remove(|other| other.plugin == self.plugin);
        });
    }

    /// A closed registrar must not touch the components of the plugin's next incarnation.
    fn while_open<T>(&self, change: impl FnOnce(&mut Components) -> T) -> Option<T> {
        self.registry.change(|all| (!self.closed.load(Ordering::Relaxed)).then(|| change(all)))
    }

    fn add<T, Order: Ord>(
        &self,
        kind: ComponentKind,
        name: &str,
        item: T,
        list: fn(&mut Components) -> &mut Vec<Registered<T>>,
        order: fn(&T) -> Order,
    ) -> Result<(), RegisterError> {
        let signature = Signature { plugin: self.plugin.clone(), kind, name: name.into() };
        let added = self.while_open(|all| {
            let shared_namespace = matches!(
                kind,
                ComponentKind::Tool | ComponentKind::Command | ComponentKind::Adapter | ComponentKind::Route
            );
            let clashes = |other: &&Signature| {
                other.kind == kind && other.name == signature.name && (shared_namespace || other.plugin == self.plugin)
            };
            if let Some(other) = all.signatures().into_iter().find(clashes) {
                return Err(RegisterError::Taken(other.clone()));
            }
            let list = list(all);
            let place = list.partition_point(|entry| order(&entry.item) <= order(&item));
            list.insert(place, Registered { signature, item });
            Ok(())
        });
        added.unwrap_or(Err(RegisterError::Closed))
    }
}
