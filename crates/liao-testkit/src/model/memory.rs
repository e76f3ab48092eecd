//! What a provider remembers between requests: the reasoning that it handed out, and its prompt cache.

use std::{
    collections::{HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
};

use liao_core::model::Usage;
use serde_json::Value;

use super::{Answer, Endpoint, Request, request::items};

/// How many blocks before a marker Anthropic looks for a cached prefix.
const LOOKBACK: usize = 20;

#[derive(Default)]
pub(super) struct Memory {
    calls: usize,
    /// Each model with each reasoning that it wrote.
    written: HashSet<(String, String)>,
    /// By call id, the model that made the call and the reasoning that led to it.
    behind_call: HashMap<String, (String, String)>,
    cached_prefixes: HashSet<u64>,
}

impl Memory {
    pub(super) fn check_reasoning(&self, request: &Request) -> Result<(), String> {
        for message in &request.messages {
            let echoed = (request.model().to_owned(), message.reasoning.clone().unwrap_or_default());
            if !echoed.1.trim().is_empty() && !self.written.contains(&echoed) {
                return Err(format!("this model never wrote `{}`", echoed.1));
            }
            let mut due = message.calls.iter().filter_map(|call| self.behind_call.get(&call.id));
            if due.any(|due| due.0 == echoed.0 && due.1 != echoed.1) {
                return Err("the reasoning_content in the thinking mode must be passed back to the API".into());
            }
        }
        Ok(())
    }

    /// Gives the answer its call ids and its usage.
    pub(super) fn complete(&mut self, request: &Request, answer: &mut Answer) {
        let reasoning = answer.reasoning.clone().map(|reasoning| (request.model().to_owned(), reasoning));
        // Ids differ from server to server, as real ones do.
        let server = request.header("host").rsplit(':').next().unwrap_or_default();
        for call in &mut answer.calls {
            self.calls += 1;
            call.id = format!("call_{server}_{}", self.calls);
            self.behind_call.extend(reasoning.clone().map(|reasoning| (call.id.clone(), reasoning)));
        }
        self.written.extend(reasoning);
        let input = request.bytes.len() as u64 / 4;
        let cached = if request.endpoint == Endpoint::Messages { self.cached_bytes(request) as u64 / 4 } else { 0 };
        answer.usage.get_or_insert(Usage { input, cached: cached.min(input), output: 10 });
    }

    /// The longest prefix that ended at a marker of an earlier request and lies shortly before one of this request.
    fn cached_bytes(&mut self, request: &Request) -> usize {
        let (mut hasher, mut length) = (DefaultHasher::new(), 0);
        let (mut prefixes, mut marked, mut hit) = (Vec::new(), Vec::new(), 0);
        for block in blocks(request) {
            let mut block = block.clone();
            let marker = block.as_object_mut().and_then(|block| block.remove("cache_control"));
            let text = block.to_string();
            text.hash(&mut hasher);
            length += text.len();
            prefixes.push((hasher.finish(), length));
            if marker.is_some() {
                let known = prefixes.iter().rev().take(LOOKBACK).find(|(hash, _)| self.cached_prefixes.contains(hash));
                hit = known.map_or(hit, |(_, length)| *length);
                marked.push(hasher.finish());
            }
        }
        self.cached_prefixes.extend(marked);
        hit
    }
}

/// The blocks of a Messages request, in the order in which the cache reads them.
pub(super) fn blocks(request: &Request) -> impl Iterator<Item = &Value> {
    let contents = items(&request.body["messages"]).iter().map(|message| &message["content"]);
    [&request.body["tools"], &request.body["system"]].into_iter().chain(contents).flat_map(|content| match content {
        Value::String(_) => std::slice::from_ref(content),
        content => items(content),
    })
}
