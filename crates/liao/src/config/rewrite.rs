//! Changing a TOML document to say something else, while all that stays the same keeps its comments and layout.

use serde::Serialize;
use serde_json::{Map, Value};
use toml_edit::{ArrayOfTables, Item, Table, TableLike, ser::ValueSerializer};

/// New tables get a header down to `[chats.KEY]`, and are inline below that, as in the documentation.
const HEADER_DEPTH: usize = 2;

/// Changes `item`, which says `old`, to say `new`. A key whose value is null is left out.
pub(super) fn rewrite(item: &mut Item, old: &Value, new: &Value, depth: usize) -> anyhow::Result<()> {
    if old == new {
        return Ok(());
    }
    let takes_headers = depth < HEADER_DEPTH && item.as_table().is_some_and(|table| !table.is_dotted());
    if let (Some(table), Value::Object(new)) = (item.as_table_like_mut(), new) {
        return rewrite_table(table, old, new, depth, takes_headers);
    }
    if let (Some(tables), Value::Array(new)) = (item.as_array_of_tables_mut(), new)
        && !new.is_empty()
        && new.iter().all(Value::is_object)
    {
        return rewrite_tables(tables, old, new);
    }
    let mut value = without_nulls(new).serialize(ValueSerializer::new())?;
    if let Some(written) = item.as_value() {
        *value.decor_mut() = written.decor().clone();
    }
    *item = Item::Value(value);
    Ok(())
}

fn rewrite_table(
    table: &mut dyn TableLike,
    old: &Value,
    new: &Map<String, Value>,
    depth: usize,
    takes_headers: bool,
) -> anyhow::Result<()> {
    let written = old.as_object().into_iter().flat_map(Map::keys);
    for key in written.filter(|key| new.get(*key).is_none_or(Value::is_null)) {
        table.remove(key);
    }
    for (key, value) in new.iter().filter(|(_, value)| !value.is_null()) {
        if let Some(item) = table.get_mut(key) {
            rewrite(item, &old[key], value, depth + 1)?;
            continue;
        }
        let mut item = match value {
            Value::Object(fields) if takes_headers => {
                let mut header = Table::new();
                header.set_implicit(fields.values().any(|field| !field.is_null()));
                Item::Table(header)
            }
            Value::Array(_) if takes_headers && depth == 0 => Item::ArrayOfTables(ArrayOfTables::new()),
            _ => Item::None,
        };
        rewrite(&mut item, &Value::Null, value, depth + 1)?;
        table.insert(key, item);
    }
    Ok(())
}

/// Each table of a list keeps its comments by following its `name`.
fn rewrite_tables(tables: &mut ArrayOfTables, old: &Value, new: &[Value]) -> anyhow::Result<()> {
    let mut written: Vec<_> = std::mem::take(tables).into_iter().zip(old.as_array().into_iter().flatten()).collect();
    for entry in new {
        let same = written.iter().position(|(_, old)| old.get("name") == entry.get("name"));
        let (table, old) = same.map_or((Table::new(), &Value::Null), |at| written.remove(at));
        let mut table = Item::Table(table);
        rewrite(&mut table, old, entry, HEADER_DEPTH)?;
        tables.extend(table.into_table());
    }
    Ok(())
}

/// TOML has no null.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let set = fields.iter().filter(|(_, field)| !field.is_null());
            set.map(|(key, field)| (key.clone(), without_nulls(field))).collect()
        }
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        other => other.clone(),
    }
}

/// Sets the key at `path`, making the tables on the way; or with null, removes it and the tables that this empties.
pub(crate) fn set_key(table: &mut Value, path: &[impl AsRef<str>], value: Value) -> anyhow::Result<()> {
    let Some((key, rest)) = path.split_first() else { anyhow::bail!("no key is named") };
    let key = key.as_ref();
    if table.is_null() {
        *table = Map::new().into();
    }
    let Some(fields) = table.as_object_mut() else { anyhow::bail!("`{key}` is not a key of a table") };
    let removing = value.is_null();
    let field = fields.entry(key).or_insert(Value::Null);
    if rest.is_empty() {
        *field = value;
    } else {
        set_key(field, rest, value)?;
    }
    if removing && (field.is_null() || field.as_object().is_some_and(Map::is_empty)) {
        fields.remove(key);
    }
    Ok(())
}
