//! Chat completions, as OpenAI defined them and others extend them. Servers differ in what they leave out or set to
//! null, so no field of a chunk is required.

use forge_provider::Usage;
use serde_json::{Map, Value, json};

use super::{Call, Message, Progress, Reply, Request, Wire, reply::filled};
use crate::config::{Connection, Thinking};

/// The fields of a delta that are read here, or that describe the stream and that servers refuse in a message.
const KNOWN: [&str; 11] = [
    "role",
    "content",
    "refusal",
    "tool_calls",
    "function_call",
    "index",
    "channel",
    "annotations",
    "audio",
    "token_id",
    "token_ids",
];
const KNOWN_OF_CALL: [&str; 4] = ["index", "id", "type", "function"];

/// The names that servers give to the text of reasoning.
const REASONING: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];

pub struct Chat {
    /// In thinking mode DeepSeek refuses a conversation in which a reply lacks its reasoning, even an empty one.
    pub is_thinking: bool,
}

impl Wire for Chat {
    fn settings(&self, connection: &Connection) -> Map<String, Value> {
        let thinking = connection.thinking.map(|thinking: Thinking| json!({"type": thinking}));
        let mut settings = Map::from_iter([
            ("stream".into(), true.into()),
            ("stream_options".into(), json!({"include_usage": true})),
            ("thinking".into(), thinking.into()),
            ("reasoning_effort".into(), connection.effort.clone().into()),
        ]);
        settings.extend(connection.settings.clone());
        settings
    }

    fn write(&self, request: &Request, body: &mut Value) {
        let system = json!({"role": "system", "content": request.instructions});
        body["messages"] = [system].into_iter().chain(request.messages.iter().map(|it| self.message(it))).collect();
        body["tools"] = request.tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect();
    }

    fn read(&self, chunk: &Value, reply: &mut Reply) -> Progress {
        let choice = &chunk["choices"][0];
        let delta = &choice["delta"];
        add_content(&mut reply.text, &delta["content"]);
        add_content(&mut reply.text, &delta["refusal"]);
        // A server that has two of these fields says the same in both.
        reply.reasoning.extend(REASONING.iter().find_map(|name| filled(&delta[name])));
        keep_opaque(&mut reply.opaque, delta, &KNOWN);
        for fragment in delta["tool_calls"].as_array().into_iter().flatten() {
            add_fragment(&mut reply.calls, fragment);
        }
        if let Some(reason) = filled(&choice["finish_reason"]) {
            reply.finish_reason = Some(reason.to_owned());
        }
        if reply.model.is_none() {
            reply.model = filled(&chunk["model"]).map(String::from);
        }
        reply.usage = usage(&chunk["usage"], reply.usage);
        Progress::Continues
    }
}

impl Chat {
    fn message(&self, message: &Message) -> Value {
        match message {
            Message::User(text, []) => json!({"role": "user", "content": text}),
            Message::User(text, images) => {
                let mut parts = vec![json!({"type": "text", "text": text})];
                parts.extend(images.iter().map(|image| json!({"type": "image_url", "image_url": {"url": image.url}})));
                json!({"role": "user", "content": parts})
            }
            Message::Answer(text) => self.assistant(text),
            Message::Reply(reply) => {
                let mut message = with_opaque(self.assistant(&reply.text), &reply.opaque);
                let call = |call: &Call| {
                    let function = json!({"name": call.name, "arguments": call.sound_arguments()});
                    with_opaque(json!({"id": call.id, "type": "function", "function": function}), &call.opaque)
                };
                message["tool_calls"] = reply.calls.iter().map(call).collect();
                message
            }
            Message::Result(call, text) => json!({"role": "tool", "tool_call_id": call.id, "content": text}),
        }
    }

    fn assistant(&self, text: &str) -> Value {
        let mut message = json!({"role": "assistant", "content": text});
        if self.is_thinking {
            message["reasoning_content"] = "".into();
        }
        message
    }
}

fn with_opaque(mut object: Value, opaque: &Map<String, Value>) -> Value {
    for (name, value) in opaque {
        object[name] = value.clone();
    }
    object
}

/// Gathers the fields that mean nothing here, since the provider may need them back.
fn keep_opaque(kept: &mut Map<String, Value>, delta: &Value, known: &[&str]) {
    for (name, value) in delta.as_object().into_iter().flatten() {
        if value.is_null() || known.contains(&name.as_str()) {
            continue;
        }
        match (kept.get_mut(name), value) {
            (Some(Value::String(text)), Value::String(piece)) if REASONING.contains(&name.as_str()) => *text += piece,
            (Some(Value::Object(fields)), Value::Object(_)) => keep_opaque(fields, value, &[]),
            (Some(Value::Array(items)), Value::Array(more)) => more.iter().for_each(|item| add_detail(items, item)),
            (Some(_), Value::String(piece)) if piece.is_empty() => {}
            _ => _ = kept.insert(name.clone(), value.clone()),
        }
    }
}

/// OpenRouter streams one block of `reasoning_details` in pieces, and its signature holds only for the whole block.
fn add_detail(details: &mut Vec<Value>, piece: &Value) {
    let field = match piece["type"].as_str() {
        Some("reasoning.text") => "text",
        Some("reasoning.summary") => "summary",
        _ => return details.push(piece.clone()),
    };
    let is_open = |last: &&mut Value| {
        last["type"] == piece["type"] && last["index"] == piece["index"] && filled(&last["signature"]).is_none()
    };
    let Some(Value::Object(block)) = details.last_mut().filter(is_open) else { return details.push(piece.clone()) };
    let earlier = block.get(field).and_then(Value::as_str).unwrap_or_default();
    let text = earlier.to_owned() + piece[field].as_str().unwrap_or_default();
    keep_opaque(block, piece, &[field]);
    block.insert(field.to_owned(), text.into());
}

/// Content is a string or a list of parts. A part that holds the model's thinking is no part of its answer.
fn add_content(text: &mut String, content: &Value) {
    match content {
        Value::String(piece) => text.push_str(piece),
        Value::Array(parts) => parts.iter().for_each(|part| add_content(text, part)),
        Value::Object(_) => match content["type"].as_str() {
            None | Some("text" | "output_text") => add_content(text, &content["text"]),
            Some("refusal") => add_content(text, &content["refusal"]),
            Some(_) => {}
        },
        _ => {}
    }
}

fn add_fragment(calls: &mut Vec<Call>, fragment: &Value) {
    let (index, id, function) = (fragment["index"].as_u64(), filled(&fragment["id"]), &fragment["function"]);
    let name = filled(&function["name"]);
    // Some servers give every call the same index, or none. There a name starts a call if it comes with a new id, or
    // with arguments although those of the last call are whole.
    let continues = |call: &Call| match (name, id) {
        (None, _) => true,
        (_, Some(id)) => call.id.is_empty() || id == call.id,
        (_, None) => filled(&function["arguments"]).is_none() || !call.has_whole_arguments(),
    };
    let call = match calls.iter().rposition(|call| call.index == index).filter(|at| continues(&calls[*at])) {
        Some(position) => &mut calls[position],
        None => calls.push_mut(Call { index, ..Call::default() }),
    };
    for (field, value) in [(&mut call.id, id), (&mut call.name, name)] {
        if field.is_empty() {
            field.extend(value);
        }
    }
    match &function["arguments"] {
        Value::Null => {}
        Value::String(piece) => call.arguments += piece,
        whole => call.arguments += &whole.to_string(),
    }
    keep_opaque(&mut call.opaque, fragment, &KNOWN_OF_CALL);
}

/// A server that reports usage on several chunks gives the running total each time.
fn usage(usage: &Value, earlier: Usage) -> Usage {
    let cached = usage["prompt_tokens_details"]["cached_tokens"].as_u64();
    let cached = cached.or(usage["prompt_cache_hit_tokens"].as_u64());
    // Some servers count the reasoning in the total alone.
    let beyond_input = usage["total_tokens"].as_u64().zip(usage["prompt_tokens"].as_u64());
    let output = usage["completion_tokens"].as_u64().max(beyond_input.and_then(|(all, input)| all.checked_sub(input)));
    Usage {
        input_tokens: usage["prompt_tokens"].as_u64().or(earlier.input_tokens),
        output_tokens: output.or(earlier.output_tokens),
        cached_input_tokens: cached.or(earlier.cached_input_tokens),
    }
}
