//! A strict fake of each service's API for pictures and speech. It takes only the fields that the service documents.

use std::{
    collections::VecDeque,
    io::Cursor,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::State,
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use liao_testkit::serve;
use serde_json::{Value, json};
use tokio::sync::watch;

pub const KEY: &str = "sk-key-of-the-studio";
pub const SAMPLES: &[u8] = b"\x01\x02\x03\x04";
pub const WAV: &[u8] = b"RIFF\0\0\0\0WAVEfmt spoken";
pub const MP3: &[u8] = b"ID3\x04spoken";

pub fn png(shade: u8) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image::GrayImage::from_pixel(20, 20, image::Luma([shade])).write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}

/// What every model draws.
pub fn drawn() -> Vec<u8> {
    png(200)
}

/// A request, whatever its format.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Order {
    pub model: String,
    pub text: String,
    pub voice: String,
    pub originals: Vec<Vec<u8>>,
}

pub struct Studio {
    /// Each service is under its name: `{url}/qwen/compatible-mode/v1`.
    pub url: String,
    shared: Arc<Shared>,
}

struct Shared {
    /// The address of the server that results are linked to.
    files: String,
    orders: Mutex<Vec<Order>>,
    faults: Mutex<Vec<String>>,
    scripted: Mutex<VecDeque<(u16, Value)>>,
    is_open: watch::Sender<bool>,
}

type Checked<T> = Result<T, String>;

impl Studio {
    pub async fn start() -> Self {
        let results = || Router::new().route("/drawn", get(async || drawn())).route("/spoken", get(async || WAV));
        let shared = Arc::new(Shared {
            files: serve(results()).await,
            orders: Mutex::default(),
            faults: Mutex::default(),
            scripted: Mutex::default(),
            is_open: watch::Sender::new(true),
        });
        let api = Router::new().route("/{service}/{*path}", post(answer)).with_state(shared.clone());
        Self { url: serve(api.merge(results())).await, shared }
    }

    pub fn orders(&self) -> Vec<Order> {
        self.shared.orders.lock().unwrap().clone()
    }

    /// Has the next request answered with this.
    pub fn push(&self, status: u16, body: Value) {
        self.shared.scripted.lock().unwrap().push_back((status, body));
    }

    /// While it is not open, requests are taken and wait.
    pub fn set_open(&self, is_open: bool) {
        self.shared.is_open.send_replace(is_open);
    }
}

impl Drop for Studio {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(*self.shared.faults.lock().unwrap(), [""; 0]);
        }
    }
}

async fn answer(State(shared): State<Arc<Shared>>, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    let (order, usual) = match read(uri.path(), &headers, &body, &shared.files) {
        Ok(read) => read,
        Err(fault) => {
            shared.faults.lock().unwrap().push(format!("{uri}: {fault}"));
            return (StatusCode::BAD_REQUEST, fault).into_response();
        }
    };
    shared.orders.lock().unwrap().push(order);
    drop(shared.is_open.subscribe().wait_for(|is_open| *is_open).await);
    let scripted = shared.scripted.lock().unwrap().pop_front();
    scripted.map_or(usual, |(status, body)| (StatusCode::from_u16(status).unwrap(), Json(body)).into_response())
}

fn read(path: &str, headers: &HeaderMap, body: &[u8], files: &str) -> Checked<(Order, Response)> {
    let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap());
    let (service, path) = path[1..].split_once('/').unwrap();
    let is_keyed = match service {
        "gemini" => header("x-goog-api-key") == KEY && header("authorization").is_empty(),
        _ => header("authorization") == format!("Bearer {KEY}"),
    };
    require(is_keyed, "the key is missing")?;
    let inline = json!({ "data": [{ "b64_json": BASE64_STANDARD.encode(drawn()) }] });
    if (service, path) == ("openai", "v1/images/edits") {
        return Ok((form(header("content-type"), body)?, Json(inline).into_response()));
    }
    require(header("content-type") == "application/json", "the body is not JSON")?;
    let body: Value = serde_json::from_slice(body).map_err(|error| error.to_string())?;
    match (service, path) {
        ("openai" | "local", "v1/images/generations") => {
            only(&body, &["model", "prompt", "n", "size", "quality"])?;
            let order = Order { model: text(&body["model"])?, text: text(&body["prompt"])?, ..Order::default() };
            let own_link = json!({ "data": [{ "url": format!("http://{}/drawn", header("host")) }] });
            Ok((order, Json(if service == "local" { own_link } else { inline }).into_response()))
        }
        ("siliconflow", "v1/images/generations") => siliconflow_picture(&body, files),
        ("qwen", "api/v1/services/aigc/multimodal-generation/generation") => qwen(&body, files),
        ("gemini", _) => gemini(path, &body),
        (_, "v1/audio/speech") => speech(service, &body),
        _ => Err("no such endpoint".into()),
    }
}

fn siliconflow_picture(body: &Value, files: &str) -> Checked<(Order, Response)> {
    only(body, &["model", "prompt", "image_size", "image", "image2", "image3"])?;
    let model = text(&body["model"])?;
    let originals = ["image", "image2", "image3"].iter().filter_map(|field| body.get(field)).map(data_url);
    let originals = originals.collect::<Checked<Vec<_>>>()?;
    let edits = model.contains("Edit");
    require(body["image_size"].is_string() != edits, "only the editing models take no `image_size`")?;
    require(!edits || !originals.is_empty(), "an editing model needs `image`")?;
    let answer = json!({ "images": [{ "url": format!("{files}/drawn") }], "timings": { "inference": 1 }, "seed": 1 });
    Ok((Order { model, text: text(&body["prompt"])?, originals, ..Order::default() }, Json(answer).into_response()))
}

fn qwen(body: &Value, files: &str) -> Checked<(Order, Response)> {
    only(body, &["model", "input", "parameters"])?;
    let mut order = Order { model: text(&body["model"])?, ..Order::default() };
    let input = &body["input"];
    let output = if order.model.contains("tts") {
        only(input, &["text", "voice"])?;
        order.text = text(&input["text"])?;
        order.voice = text(&input["voice"])?;
        json!({ "finish_reason": "stop", "audio": { "data": "", "url": format!("{files}/spoken") } })
    } else {
        let content = sole_turn(&input["messages"], "content")?;
        let (prompt, pictures) = content.split_last().ok_or("no content")?;
        order.text = text(&prompt["text"])?;
        order.originals = pictures.iter().map(|item| data_url(&item["image"])).collect::<Checked<_>>()?;
        json!({ "choices": [{ "message": { "content": [{ "image": format!("{files}/drawn") }] } }] })
    };
    Ok((order, Json(json!({ "code": "", "message": "", "output": output })).into_response()))
}

fn gemini(path: &str, body: &Value) -> Checked<(Order, Response)> {
    only(body, &["contents", "generationConfig"])?;
    let model = path.strip_prefix("v1beta/models/").and_then(|rest| rest.strip_suffix(":generateContent"));
    let model = model.ok_or("no such endpoint")?;
    let (prompt, pictures) = sole_turn(&body["contents"], "parts")?.split_last().ok_or("no parts")?;
    let originals =
        pictures.iter().map(|part| text(&part["inlineData"]["mimeType"]).and(base64(&part["inlineData"]["data"])));
    let originals = originals.collect::<Checked<_>>()?;
    let config = &body["generationConfig"];
    let voice = &config["speechConfig"]["voiceConfig"];
    let inline = |mime, bytes: &[u8]| json!({ "mimeType": mime, "data": BASE64_STANDARD.encode(bytes) });
    let (modality, voice, parts) = match model {
        "gemini-3.8-flash-tts" => {
            ("AUDIO", text(&voice["voice"])?, json!([{ "inlineData": inline("audio/wav", WAV) }]))
        }
        "gemini-2.5-flash-preview-tts" => {
            let raw = json!([{ "inlineData": inline("audio/L16;codec=pcm;rate=16000", SAMPLES) }]);
            ("AUDIO", text(&voice["prebuiltVoiceConfig"]["voiceName"])?, raw)
        }
        _ => {
            let draft = json!({ "thought": true, "inlineData": inline("image/png", &png(1)) });
            ("IMAGE", String::new(), json!([draft, { "inlineData": inline("image/png", &drawn()) }]))
        }
    };
    require(config["responseModalities"] == json!([modality]), "the wrong `responseModalities`")?;
    let usage = json!({ "promptTokenCount": 9, "candidatesTokenCount": 1290, "totalTokenCount": 1299 });
    let answer =
        json!({ "candidates": [{ "content": { "parts": parts }, "finishReason": "STOP" }], "usageMetadata": usage });
    Ok((Order { model: model.into(), text: text(&prompt["text"])?, voice, originals }, Json(answer).into_response()))
}

fn speech(service: &str, body: &Value) -> Checked<(Order, Response)> {
    only(body, &["model", "input", "voice", "response_format", "speed"])?;
    let model = text(&body["model"])?;
    let voice = text(&body["voice"])?;
    require(service != "siliconflow" || voice.contains(':'), "a voice starts with its model")?;
    let (mime, sound) = match (service, text(&body["response_format"])?.as_str()) {
        ("openrouter", "pcm") => ("audio/pcm", SAMPLES),
        ("openrouter", "mp3") if !model.contains("gemini") => ("audio/mpeg", MP3),
        ("openai" | "siliconflow", "mp3") => ("audio/mpeg", MP3),
        ("openai" | "siliconflow" | "glm" | "local", "wav") => ("audio/wav", WAV),
        _ => return Err("it lacks that format".into()),
    };
    let order = Order { model, text: text(&body["input"])?, voice, originals: Vec::new() };
    Ok((order, ([("content-type", mime)], sound).into_response()))
}

/// OpenAI's multipart form for an edit.
fn form(content_type: &str, body: &[u8]) -> Checked<Order> {
    let boundary = content_type.strip_prefix("multipart/form-data; boundary=").ok_or("the body is no form")?;
    // One character for each byte.
    let body: String = body.iter().map(|&byte| char::from(byte)).collect();
    let mut order = Order::default();
    for (head, value) in body.split(&format!("\r\n--{boundary}")).filter_map(|part| part.split_once("\r\n\r\n")) {
        let value: Vec<_> = value.chars().map(|byte| byte as u8).collect();
        match head.split('"').nth(1).unwrap_or_default() {
            "model" => order.model = String::from_utf8(value).unwrap(),
            "prompt" => order.text = String::from_utf8(value).unwrap(),
            "image" if !order.originals.is_empty() => return Err("several pictures go as `image[]`".into()),
            "image" | "image[]" if head.contains(".png\"") && head.contains("image/png") => order.originals.push(value),
            other => return Err(format!("a bad field `{other}`")),
        }
    }
    require(!order.originals.is_empty(), "`image` is missing").map(|()| order)
}

fn sole_turn<'a>(turns: &'a Value, field: &str) -> Checked<&'a Vec<Value>> {
    require(turns[0]["role"] == "user" && turns[1].is_null(), "there must be one turn, the user's")?;
    turns[0][field].as_array().ok_or(format!("`{field}` is no list"))
}

fn only(object: &Value, fields: &[&str]) -> Checked<()> {
    let unknown = object.as_object().ok_or("no object")?.keys().find(|key| !fields.contains(&key.as_str()));
    unknown.map_or(Ok(()), |key| Err(format!("an unknown field `{key}`")))
}

fn text(value: &Value) -> Checked<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned).ok_or(format!("{value} is no text"))
}

fn base64(value: &Value) -> Checked<Vec<u8>> {
    BASE64_STANDARD.decode(text(value)?).map_err(|error| error.to_string())
}

fn data_url(value: &Value) -> Checked<Vec<u8>> {
    base64(&text(value)?.strip_prefix("data:image/png;base64,").into())
}

fn require(holds: bool, otherwise: &str) -> Checked<()> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}
