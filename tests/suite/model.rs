//! A scripted model on the loopback interface. Start at [`Model::scripted`] or [`Model::answering`].
//!
//! [`Model`] and [`Response`] know HTTP and server-sent events, and no model's wire format. [`Reply`] is the format of
//! streamed chat completions; another format needs only its own conversion into a [`Response`].

use std::{
    collections::{HashMap, VecDeque},
    io::{self, BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{
        Arc, Condvar, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    thread,
    time::Duration,
};

use serde_json::{Value, json};

/// A server that lives as long as this value. Each connection has a thread, so clients may be concurrent.
pub struct Model {
    address: SocketAddr,
    log: Arc<Log>,
}

#[derive(Default)]
struct Log {
    requests: Mutex<Vec<Request>>,
    has_grown: Condvar,
    is_closed: AtomicBool,
}

#[derive(Clone, Debug)]
pub struct Request {
    /// With the query, if there is one.
    pub path: String,
    /// By lowercase name.
    pub headers: HashMap<String, String>,
    /// Null unless the body is JSON.
    pub body: Value,
}

impl Model {
    /// Gives the `replies` in order, and status 400 after the last.
    pub fn scripted<R: Into<Response>>(replies: impl IntoIterator<Item = R>) -> Self {
        let replies: Mutex<VecDeque<Response>> = Mutex::new(replies.into_iter().map(Into::into).collect());
        Self::answering(move |_| {
            let next = replies.lock().unwrap().pop_front();
            next.unwrap_or_else(|| Response::error(400, "script_ended", "the script has no more replies"))
        })
    }

    /// Asks `answer` about each request, on the thread of its connection.
    pub fn answering<R: Into<Response>>(answer: impl Fn(&Request) -> R + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self { address: listener.local_addr().unwrap(), log: Arc::default() };
        let (log, answer) = (model.log.clone(), Arc::new(answer));
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                if log.is_closed.load(Ordering::SeqCst) {
                    break;
                }
                let (log, answer) = (log.clone(), answer.clone());
                thread::spawn(move || {
                    let request = Request::read(&connection)?;
                    log.requests.lock().unwrap().push(request.clone());
                    log.has_grown.notify_all();
                    answer(&request).into().send(connection)
                });
            }
        });
        model
    }

    /// `http://127.0.0.1:PORT`.
    pub fn origin(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The base URL of the API.
    pub fn url(&self) -> String {
        self.origin() + "/v1"
    }

    /// Every request so far, in order of arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.log.requests.lock().unwrap().clone()
    }

    /// Returns once `count` requests have arrived.
    #[track_caller]
    pub fn wait_for_requests(&self, count: usize) {
        let (requests, patience) = (self.log.requests.lock().unwrap(), Duration::from_secs(120));
        let (requests, _) = self.log.has_grown.wait_timeout_while(requests, patience, |all| all.len() < count).unwrap();
        assert!(requests.len() >= count, "only {} of {count} requests arrived", requests.len());
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.log.is_closed.store(true, Ordering::SeqCst);
        // Only a connection wakes the thread that accepts them.
        _ = TcpStream::connect(self.address);
    }
}

impl Request {
    fn read(connection: &TcpStream) -> io::Result<Self> {
        let mut reader = BufReader::new(connection);
        let head = reader.by_ref().lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
        let head = head.collect::<io::Result<Vec<String>>>()?;
        let path = head.first().and_then(|line| line.split(' ').nth(1)).ok_or(io::ErrorKind::UnexpectedEof)?;
        let headers = head[1..].iter().filter_map(|line| line.split_once(':'));
        let headers: HashMap<_, _> = headers.map(|(name, value)| (name.to_lowercase(), value.trim().into())).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |length: &String| length.parse().unwrap())];
        reader.read_exact(&mut body)?;
        Ok(Self { path: path.to_owned(), headers, body: serde_json::from_slice(&body).unwrap_or_default() })
    }
}

/// What the server does on one connection, which it then closes.
#[derive(Clone, Debug)]
pub struct Response {
    /// Without one, no head is sent.
    status: Option<u16>,
    headers: Vec<(String, String)>,
    chunks: Vec<String>,
    ending: Ending,
}

#[derive(Clone, Copy, Debug)]
enum Ending {
    Complete,
    Drop,
    Stall,
}

impl Response {
    /// A status with no body yet.
    pub fn status(status: u16) -> Self {
        Self { status: Some(status), headers: Vec::new(), chunks: Vec::new(), ending: Ending::Complete }
    }

    /// Not even a status. The connection just closes, unless this is made to [`Self::stall`].
    pub fn silence() -> Self {
        Self { status: None, ..Self::status(0).drop_connection() }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::status(status).header("content-type", "application/json").chunk(body.to_string())
    }

    /// An error in the shape that OpenAI and its imitators use.
    pub fn error(status: u16, code: &str, message: &str) -> Self {
        Self::json(status, &json!({"error": {"message": message, "type": code, "code": code}}))
    }

    /// A stream with no event yet.
    pub fn events() -> Self {
        Self::status(200).header("content-type", "text/event-stream")
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Adds bytes of the body, which are sent in a write of their own.
    pub fn chunk(mut self, text: impl Into<String>) -> Self {
        self.chunks.push(text.into());
        self
    }

    /// Adds an event that has only data.
    pub fn data(self, data: impl std::fmt::Display) -> Self {
        self.chunk(format!("data: {data}\n\n"))
    }

    /// Closes the connection after the chunks, in the middle of the body.
    pub fn drop_connection(self) -> Self {
        Self { ending: Ending::Drop, ..self }
    }

    /// Sends nothing more after the chunks, until the client gives up.
    pub fn stall(self) -> Self {
        Self { ending: Ending::Stall, ..self }
    }

    fn send(self, mut connection: TcpStream) -> io::Result<()> {
        connection.set_nodelay(true)?;
        if let Some(status) = self.status {
            let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
            let framing = "connection: close\r\ntransfer-encoding: chunked";
            connection.write_all(format!("HTTP/1.1 {status} Scripted\r\n{headers}{framing}\r\n\r\n").as_bytes())?;
        }
        for chunk in self.chunks.iter().filter(|chunk| !chunk.is_empty()) {
            connection.write_all(format!("{:x}\r\n{chunk}\r\n", chunk.len()).as_bytes())?;
        }
        match self.ending {
            Ending::Complete => connection.write_all(b"0\r\n\r\n"),
            Ending::Drop => Ok(()),
            Ending::Stall => io::copy(&mut connection, &mut io::sink()).map(drop),
        }
    }
}

/// One streamed chat completion. Unless told otherwise it reports 100 tokens in, 20 of them cached, and 10 out.
#[derive(Clone, Debug)]
pub struct Reply {
    reasoning: Option<String>,
    text: String,
    /// The name and the arguments of each.
    calls: Vec<(String, String)>,
    finish_reason: Option<String>,
    usage: Value,
}

impl Reply {
    pub fn text(text: &str) -> Self {
        let reply = Self { reasoning: None, text: text.into(), calls: vec![], finish_reason: None, usage: Value::Null };
        reply.usage(100, 10, 20)
    }

    /// The `arguments` are a JSON value, or any text to send in place of one.
    pub fn call(tool: &str, arguments: impl ToString) -> Self {
        Self::text("").and_call(tool, arguments)
    }

    pub fn and_call(mut self, tool: &str, arguments: impl ToString) -> Self {
        self.calls.push((tool.to_owned(), arguments.to_string()));
        self
    }

    pub fn reasoning(self, reasoning: &str) -> Self {
        Self { reasoning: Some(reasoning.to_owned()), ..self }
    }

    pub fn finish_reason(self, reason: &str) -> Self {
        Self { finish_reason: Some(reason.to_owned()), ..self }
    }

    pub fn usage(self, input: u64, output: u64, cached: u64) -> Self {
        self.raw_usage(json!({
            "prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output,
            "prompt_tokens_details": {"cached_tokens": cached},
        }))
    }

    /// With null, no usage is reported.
    pub fn raw_usage(self, usage: Value) -> Self {
        Self { usage, ..self }
    }

    /// One chunk of a completion, for a stream that a test puts together itself.
    pub fn chunk(delta: Value, finish_reason: Option<&str>) -> Value {
        json!({
            "id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "scripted",
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
        })
    }
}

/// Every text is sent in two pieces, so that each test also covers their joining.
impl From<Reply> for Response {
    fn from(reply: Reply) -> Self {
        static CALLS: AtomicUsize = AtomicUsize::new(0);
        fn halves(text: &str) -> [&str; 2] {
            text.split_at(text.floor_char_boundary(text.len() / 2)).into()
        }
        let mut deltas = vec![json!({"role": "assistant"})];
        deltas.extend(reply.reasoning.iter().flat_map(|text| halves(text)).map(|it| json!({"reasoning_content": it})));
        deltas.extend(halves(&reply.text).iter().filter(|it| !it.is_empty()).map(|it| json!({"content": it})));
        for (index, (name, arguments)) in reply.calls.iter().enumerate() {
            let id = format!("call_{}", CALLS.fetch_add(1, Ordering::Relaxed));
            let function = json!({"name": name, "arguments": ""});
            deltas.push(json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": function}]}));
            let piece = |text| json!({"tool_calls": [{"index": index, "function": {"arguments": text}}]});
            deltas.extend(halves(arguments).map(piece));
        }
        let usual_reason = if reply.calls.is_empty() { "stop" } else { "tool_calls" };
        let mut chunks: Vec<Value> = deltas.into_iter().map(|delta| Reply::chunk(delta, None)).collect();
        chunks.push(Reply::chunk(json!({}), Some(reply.finish_reason.as_deref().unwrap_or(usual_reason))));
        if !reply.usage.is_null() {
            let mut last = Reply::chunk(Value::Null, None);
            (last["choices"], last["usage"]) = (json!([]), reply.usage);
            chunks.push(last);
        }
        chunks.into_iter().fold(Self::events(), Self::data).data("[DONE]")
    }
}

/// What a request for a chat completion says.
impl Request {
    /// The text of each message that has this `role`.
    pub fn texts(&self, role: &str) -> Vec<&str> {
        let messages = self.body["messages"].as_array().into_iter().flatten();
        messages.filter(|it| it["role"] == role).map(|it| it["content"].as_str().unwrap_or_default()).collect()
    }

    /// The last message of the user.
    pub fn prompt(&self) -> &str {
        self.texts("user").pop().unwrap_or_default()
    }

    /// How many replies the conversation has had: 0 in its first request.
    pub fn step(&self) -> usize {
        self.texts("assistant").len()
    }
}
