//! `search_knowledge`.

use liao_core::{
    async_trait,
    permissions::Rule,
    pipeline::Scope,
    search,
    tool::{Tool, ToolOutput, ToolSpec},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{citing, search::Searcher};

pub(super) const NAME: &str = "search_knowledge";
const RESULT_BYTES: u64 = 6000;

pub(super) struct SearchKnowledge(pub Searcher);

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// Words that the documents would use
    query: String,
}

#[async_trait]
impl Tool for SearchKnowledge {
    type Args = Args;

    fn spec(&self) -> ToolSpec {
        let description =
            "Search this chat's knowledge base (FAQ, manuals) when it may hold an answer that you were not shown.";
        ToolSpec::new::<Args>(NAME, description).allowed(Rule::ANYONE)
    }

    fn applies(&self, scope: &Scope) -> bool {
        !scope.options.knowledge.is_empty()
    }

    async fn call(&self, scope: &Scope, args: Args) -> anyhow::Result<ToolOutput> {
        let findings = self.0.search(&scope.options.knowledge, &args.query, scope.payer()).await?;
        let chosen = search::within_tokens(&findings.found, RESULT_BYTES, |found| found.size());
        if chosen.is_empty() {
            return Ok(ToolOutput::new("Nothing found. Try other words once, or say that you do not know."));
        }
        Ok(ToolOutput::new(citing::for_model(&chosen.iter().map(|found| &found.passage).collect::<Vec<_>>())))
    }
}
