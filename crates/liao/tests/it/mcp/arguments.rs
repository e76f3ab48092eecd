//! Models fill optional arguments with nothing, which strict servers refuse.

use super::{servers::server, *};

#[tokio::test]
async fn an_empty_optional_argument_is_left_out_where_the_schema_forbids_it() {
    let schema =
        json!({ "type": "object", "properties": { "count": { "type": "integer" }, "note": { "type": "string" } } });
    let toml = ALLOW_ALL.to_owned() + &server("s", json!({ "schema": schema }), "");
    let live = Live::prepare(&toml).await.start().await;
    tool_appears(&live, "s__act").await;
    live.obey(USER, "s__act", json!({ "count": "", "note": "" })).await;
    assert_eq!(records(&live, "mcp-data/s/calls")[0]["arguments"], json!({ "note": "" }));
}
