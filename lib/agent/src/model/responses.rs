//! OpenAI's Responses API, with nothing stored at the provider: each request carries every item of the conversation.

use forge_provider::Usage;
use serde_json::{Map, Value, json};

use super::{Call, Message, Progress, Reply, Request, Wire, reply::filled};
use crate::config::Connection;

pub struct Responses;

impl Wire for Responses {
    fn settings(&self, connection: &Connection) -> Map<String, Value> {
        let mut settings = Map::from_iter([("stream".into(), true.into()), ("store".into(), false.into())]);
        // A model that does not reason refuses both. One that does gives its encrypted reasoning unasked.
        if let Some(effort) = &connection.effort {
            settings.insert("reasoning".into(), json!({"effort": effort, "summary": "auto"}));
            settings.insert("include".into(), json!(["reasoning.encrypted_content"]));
        }
        for (name, value) in &connection.settings {
            match (name.as_str(), settings.get_mut(name), value) {
                ("max_tokens" | "max_completion_tokens", ..) => {
                    settings.insert("max_output_tokens".into(), value.clone());
                }
                (_, Some(Value::Object(fields)), Value::Object(more)) => {
                    fields.extend(more.clone());
                    fields.retain(|_, value| !value.is_null());
                }
                _ => _ = settings.insert(name.clone(), value.clone()),
            }
        }
        settings
    }

    fn write(&self, request: &Request, body: &mut Value) {
        let tool = |definition: &Value| {
            let mut tool = definition.clone();
            // Strict schemas, which are the default here, can have no optional field.
            (tool["type"], tool["strict"]) = ("function".into(), false.into());
            tool
        };
        body["instructions"] = request.instructions.into();
        body["input"] = request.messages.iter().flat_map(items).collect();
        body["tools"] = request.tools.iter().map(tool).collect();
    }

    fn read(&self, event: &Value, reply: &mut Reply) -> Progress {
        let (piece, response) = (event["delta"].as_str().unwrap_or_default(), &event["response"]);
        match event["type"].as_str().unwrap_or_default() {
            "response.output_text.delta" | "response.refusal.delta" => reply.text += piece,
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => reply.reasoning += piece,
            "response.reasoning_summary_part.added" => begin_paragraph(&mut reply.reasoning),
            "response.output_item.added" if event["item"]["type"] == "message" => begin_paragraph(&mut reply.text),
            // The item that was announced may lack part of its encrypted content.
            "response.output_item.done" if event["item"].is_object() => reply.items.push(event["item"].clone()),
            "response.completed" | "response.incomplete" => {
                conclude(response, reply);
                return Progress::Ended;
            }
            "response.failed" => {
                reply.usage = usage(&response["usage"]);
                return Progress::Failed(json!({"error": response["error"]}));
            }
            "error" => return Progress::Failed(json!({"error": event})),
            _ => {}
        }
        Progress::Continues
    }
}

fn items(message: &Message) -> Vec<Value> {
    match message {
        Message::User(text, []) => vec![json!({"type": "message", "role": "user", "content": text})],
        Message::User(text, images) => {
            let mut parts = vec![json!({"type": "input_text", "text": text})];
            parts.extend(images.iter().map(|it| json!({"type": "input_image", "image_url": it.url, "detail": "auto"})));
            vec![json!({"type": "message", "role": "user", "content": parts})]
        }
        Message::Answer(text) => vec![json!({"type": "message", "role": "assistant", "content": text})],
        Message::Reply(reply) => {
            let (mut items, mut calls) = (reply.items.clone(), reply.calls.iter());
            for (item, call) in items.iter_mut().filter(|item| is_call(item)).zip(&mut calls) {
                (item["call_id"], item["arguments"]) = (call.id.as_str().into(), call.sound_arguments().into());
            }
            items
        }
        Message::Result(call, text) => {
            vec![json!({"type": "function_call_output", "call_id": call.id, "output": text})]
        }
    }
}

fn is_call(item: &Value) -> bool {
    item["type"] == "function_call"
}

fn begin_paragraph(text: &mut String) {
    if !text.is_empty() {
        *text += "\n\n";
    }
}

fn conclude(response: &Value, reply: &mut Reply) {
    if reply.items.is_empty() {
        reply.items.extend(response["output"].as_array().into_iter().flatten().filter(|it| it.is_object()).cloned());
    }
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    for item in reply.items.iter().filter(|item| is_call(item)) {
        let [id, name, arguments] = ["call_id", "name", "arguments"].map(|field| text(&item[field]));
        reply.calls.push(Call { id, name, arguments, ..Call::default() });
    }
    if reply.text.is_empty() {
        let messages = reply.items.iter().filter(|item| item["type"] == "message");
        for part in messages.filter_map(|message| message["content"].as_array()).flatten() {
            reply.text += &(text(&part["text"]) + &text(&part["refusal"]));
        }
    }
    let reason = match (response["status"].as_str(), response["incomplete_details"]["reason"].as_str()) {
        (_, Some("content_filter")) => "content_filter",
        (Some("incomplete"), _) | (_, Some(_)) => "length",
        _ if reply.calls.is_empty() => "stop",
        _ => "tool_calls",
    };
    reply.finish_reason = Some(reason.to_owned());
    reply.model = filled(&response["model"]).map(String::from);
    reply.usage = usage(&response["usage"]);
}

fn usage(usage: &Value) -> Usage {
    Usage {
        input_tokens: usage["input_tokens"].as_u64(),
        output_tokens: usage["output_tokens"].as_u64(),
        cached_input_tokens: usage["input_tokens_details"]["cached_tokens"].as_u64(),
    }
}
