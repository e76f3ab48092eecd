//! The OpenAPI document, made from the types that the handlers take and return.

use axum::Json;
use liao_core::{
    routes::{ApiError, Audience, Nothing, Operation, takes_body},
    services::ApiScope,
};
use schemars::{Schema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Value, json};

use crate::{
    api,
    error::Result,
    routes::{Context, ROOT},
};

pub(crate) async fn document(context: Context, _: Nothing, _: Nothing) -> Result<Json<Value>> {
    let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
    let mut generator = settings.into_generator();
    let mut paths = json!({});
    let components = context.bot().registry.snapshot();
    let of_plugins = components.routes.iter().flat_map(|entry| entry.item.routes()).map(|route| &route.operation);
    for operation in api::routes().operations.iter().chain(of_plugins) {
        paths[&operation.path][operation.method.as_str().to_lowercase()] = describe(operation, &mut generator);
    }
    Ok(Json(json!({
        "openapi": "3.1.0",
        "info": { "title": "liao", "version": env!("CARGO_PKG_VERSION") },
        "servers": [{ "url": ROOT }],
        "security": [{ "token": [] }],
        "paths": paths,
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "schemas": generator.take_definitions(true),
        },
    })))
}

fn describe(operation: &Operation, generator: &mut SchemaGenerator) -> Value {
    let mut described = json!({
        "operationId": format!("{}_{}", operation.tag, operation.name),
        "tags": [operation.tag],
        "summary": operation.summary,
        "description": match operation.audience {
            Audience::AnyToken => "For any token.".to_owned(),
            Audience::Scope(ApiScope::Platform) => "For plugins that list the action under `actions`.".to_owned(),
            Audience::Scope(scope) => format!("For the operator, and for plugins with the scope {}.", json!(scope)),
            Audience::Operator => "For the operator only.".to_owned(),
        },
    });

    let mut all = parameters(&(operation.path_schema)(generator), "path");
    let input = (operation.input_schema)(generator);
    if takes_body(&operation.method) {
        let required = input.get("required").is_some();
        described["requestBody"] = json!({ "required": required, "content": content("application/json", input) });
    } else {
        all.extend(parameters(&input, "query"));
    }
    described["parameters"] = all.into();

    match (operation.content)(generator) {
        Some((kind, schema)) => {
            described["responses"]["200"] = json!({ "description": "Done.", "content": content(kind, schema) });
        }
        None => described["responses"]["204"] = json!({ "description": "Done." }),
    }
    let error = content("application/json", generator.subschema_for::<ApiError>());
    described["responses"]["default"] = json!({ "description": "Not done.", "content": error });
    described
}

fn content(kind: &str, schema: Schema) -> Value {
    json!({ kind: { "schema": schema } })
}

/// The properties of an object as parameters.
fn parameters(object: &Schema, place: &str) -> Vec<Value> {
    let required = object.get("required").and_then(Value::as_array);
    let properties = object.get("properties").and_then(Value::as_object).into_iter().flatten();
    let parameter = |(name, schema): (&String, &Value)| {
        let required = required.is_some_and(|names| names.iter().any(|other| other == name));
        json!({ "name": name, "in": place, "required": required, "schema": without_null(schema.clone()) })
    };
    properties.map(parameter).collect()
}

/// A query cannot say null; an optional parameter is left out instead.
fn without_null(mut schema: Value) -> Value {
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|kind| kind != "null");
    }
    if let Some(Value::Array(alternatives)) = schema.get_mut("anyOf") {
        alternatives.retain(|alternative| alternative["type"] != "null");
    }
    schema
}
