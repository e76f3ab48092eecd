//! Reads a multipart form as Telegram does.

use serde_json::{Value, json};

/// The parameters that Telegram reads as JSON. The others are text.
const JSON_FIELDS: [&str; 5] = ["chat_id", "message_thread_id", "caption_entities", "reply_parameters", "media"];

/// The parameters, in which a file is `{"file_name": …}`, and the files' bytes in order.
pub fn read(boundary: &str, body: &[u8]) -> (Value, Vec<Vec<u8>>) {
    let mut params = json!({});
    let mut files = Vec::new();
    let delimiter = format!("\r\n--{boundary}");
    let mut rest = body;
    while let Some((part, after)) = split(rest, delimiter.as_bytes()) {
        rest = after;
        let (head, content) = split(part, b"\r\n\r\n").expect("a part has headers");
        let head = String::from_utf8_lossy(head);
        let quoted = |key: &str| head.split_once(key).and_then(|(_, rest)| rest.split('"').next());
        let name = quoted("; name=\"").expect("a part has a name");
        params[name] = match quoted("filename=\"") {
            Some(file_name) => {
                files.push(content.to_vec());
                json!({ "file_name": file_name })
            }
            None if JSON_FIELDS.contains(&name) => serde_json::from_slice(content).expect("the field is JSON"),
            None => String::from_utf8_lossy(content).into(),
        };
    }
    (params, files)
}

fn split<'a>(bytes: &'a [u8], at: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let place = bytes.windows(at.len()).position(|window| window == at)?;
    Some((&bytes[..place], &bytes[place + at.len()..]))
}
