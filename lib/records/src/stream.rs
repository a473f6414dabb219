//! The envelope of every stream: a header line, records, and an end line that vouches for them.
//! Start at [`Writer::open`] and [`Reader::open`].

use std::io::{BufRead, Write};

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, digest::Hasher, typed::without_position};

/// The newest version of the streams that this build reads, and the one that it writes.
pub const VERSION: u32 = 1;

/// The longest line that a reader takes. The facts of the largest source file fit several times.
const LONGEST_LINE: u64 = 256 << 20;

/// Blank lines cost no memory, so without a limit on a run of them an endless input would be read for ever.
const MOST_BLANK_LINES: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Stream {
    Scan,
    Facts,
    Graph,
    Plan,
}

impl Stream {
    /// The pipeline that writes this stream.
    pub fn producer(self) -> &'static str {
        match self {
            Self::Scan => "forge-scan",
            Self::Facts => "forge-scan | forge-parse",
            Self::Graph => "forge-scan | forge-parse | forge-link",
            Self::Plan => "forge-bench-plan",
        }
    }
}

/// The first line of a stream.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Header<T> {
    pub stream: Stream,
    pub version: u32,
    #[serde(flatten)]
    pub fields: T,
}

/// The last line of a stream. A stream without it was cut short.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct End {
    /// How many records lie between the header and this line.
    pub records: u64,
    /// The SHA-256 of those records, each ended by one line feed.
    pub digest: String,
}

/// Appends `record` to `lines`, with `kind` as its `type`.
pub fn encode(lines: &mut Vec<u8>, kind: &str, record: &impl Serialize) {
    #[derive(Serialize)]
    struct Tagged<'a, T> {
        r#type: &'a str,
        #[serde(flatten)]
        record: T,
    }
    serde_json::to_writer(&mut *lines, &Tagged { r#type: kind, record }).expect("records have string keys");
    lines.push(b'\n');
}

/// Writes one stream.
pub struct Writer<'a> {
    output: &'a mut dyn Write,
    hasher: Hasher,
    records: u64,
}

impl<'a> Writer<'a> {
    pub fn open(output: &'a mut dyn Write, stream: Stream, fields: &impl Serialize) -> Result<Self> {
        let mut line = Vec::new();
        encode(&mut line, "header", &Header { stream, version: VERSION, fields });
        output.write_all(&line).map_err(Error::output)?;
        Ok(Self { output, hasher: Hasher::default(), records: 0 })
    }

    /// Writes lines made by [`encode`].
    pub fn lines(&mut self, lines: &[u8]) -> Result<()> {
        self.hasher.update(lines);
        self.records += memchr::memchr_iter(b'\n', lines).count() as u64;
        self.output.write_all(lines).map_err(Error::output)
    }

    /// Writes, in order, what `encode_item` appends for each index below `count`. Encodes on every core, a bounded
    /// batch at a time.
    pub fn each(&mut self, count: usize, encode_item: impl Fn(usize, &mut Vec<u8>) + Sync) -> Result<()> {
        const CHUNK: usize = 128;
        const BATCH: usize = 16 * CHUNK;
        for start in (0..count).step_by(BATCH) {
            let chunks =
                (start..count.min(start + BATCH)).into_par_iter().fold_chunks(CHUNK, Vec::new, |mut lines, index| {
                    encode_item(index, &mut lines);
                    lines
                });
            chunks.collect::<Vec<_>>().iter().try_for_each(|lines| self.lines(lines))?;
        }
        Ok(())
    }

    pub fn close(self) -> Result<()> {
        let mut line = Vec::new();
        encode(&mut line, "end", &End { records: self.records, digest: self.hasher.finish().digest() });
        self.output.write_all(&line).map_err(Error::output)
    }
}

/// One record, not yet decoded.
pub struct Line<'a> {
    pub kind: &'a str,
    text: &'a [u8],
    source: &'a str,
    number: u64,
}

impl<'a> Line<'a> {
    fn new(source: &'a str, number: u64, text: &'a [u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Tag<'a> {
            r#type: &'a str,
        }
        let mut line = Self { kind: "", text, source, number };
        // forge writes the type first, which saves reading the line twice.
        let leading = text.strip_prefix(br#"{"type":""#).and_then(|rest| rest.get(..memchr::memchr(b'"', rest)?));
        line.kind = match leading.and_then(|kind| str::from_utf8(kind).ok()) {
            Some(kind) => kind,
            None => line.decode::<Tag>()?.r#type,
        };
        Ok(line)
    }

    pub fn decode<T: Deserialize<'a>>(&self) -> Result<T> {
        serde_json::from_slice(self.text).map_err(|cause| self.error(&without_position(&cause)))
    }

    pub fn error(&self, message: &str) -> Error {
        Error::input(format!("{}, line {}: {message}", self.source, self.number))
    }

    /// The error for a record whose type does not belong in the stream.
    pub fn unexpected(&self) -> Error {
        self.error(&format!("a record of type {:?} does not belong here", self.kind))
    }
}

/// Reads one stream, or several of one kind that were concatenated.
pub struct Reader<'a> {
    input: &'a mut dyn BufRead,
    source: &'a str,
    stream: Stream,
    number: u64,
}

/// Whether the records that were read are the ones that the end line vouches for.
#[derive(PartialEq, Eq)]
#[must_use]
pub enum Records {
    Intact,
    Changed,
}

impl<'a> Reader<'a> {
    /// `source` names the input in messages.
    pub fn open(input: &'a mut dyn BufRead, source: &'a str, stream: Stream) -> Self {
        Self { input, source, stream, number: 0 }
    }

    /// The fields of the first stream's header.
    pub fn header<T: serde::de::DeserializeOwned>(&mut self) -> Result<T> {
        self.next_header()?.ok_or_else(|| self.refusal("it is empty"))
    }

    /// The fields of the next stream's header, or `None` at the end of the input.
    pub fn next_header<T: serde::de::DeserializeOwned>(&mut self) -> Result<Option<T>> {
        #[derive(Deserialize)]
        struct Envelope {
            stream: String,
            version: u64,
        }
        let mut text = Vec::new();
        if !self.next_line(&mut text)? {
            return Ok(None);
        }
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let line = Line::new(self.source, self.number, text).ok().filter(|line| line.kind == "header");
        let line = line.ok_or_else(|| self.refusal("this line is not a header"))?;
        let Envelope { stream, version } = line.decode().map_err(|_| self.refusal("its header is incomplete"))?;
        if stream != self.stream.to_string() {
            return Err(self.refusal(&format!("this is a {} stream", stream.escape_debug())));
        }
        if version > VERSION.into() {
            return Err(line.error(&format!("stream version {version} is newer than {VERSION}; upgrade forge")));
        }
        Ok(Some(line.decode::<Header<T>>()?.fields))
    }

    /// Reads up to the end line. Lines are decoded on every core, a bounded batch at a time, and taken in order.
    pub fn records<T: Send>(
        &mut self,
        decode: impl Fn(&Line) -> Result<T> + Sync,
        mut take: impl FnMut(T) -> Result<(), String>,
    ) -> Result<Records> {
        const BATCH_BYTES: usize = 2 << 20;
        let (mut hasher, mut batch, mut spans) = (Hasher::default(), Vec::new(), Vec::new());
        let source = self.source;
        loop {
            let start = batch.len();
            if !self.next_line(&mut batch)? {
                return Err(self.cut_short());
            }
            let line = Line::new(source, self.number, &batch[start..]).ok();
            let end = match &line {
                Some(line) if line.kind == "end" => Some(line.decode::<End>().map_err(|_| self.cut_short())?),
                Some(line) if line.kind == "header" => return Err(self.cut_short()),
                _ => None,
            };
            match end {
                Some(_) => batch.truncate(start),
                // Half a line at the end of the input is a cut, and no mistake in that line.
                None if self.input.fill_buf().is_ok_and(<[u8]>::is_empty) => return Err(self.cut_short()),
                None => spans.push((self.number, start..batch.len())),
            }
            if end.is_some() || batch.len() >= BATCH_BYTES {
                let decode_span = |(number, span): &(u64, std::ops::Range<usize>)| {
                    decode(&Line::new(source, *number, &batch[span.clone()])?)
                };
                let (records, ()) =
                    rayon::join(|| spans.par_iter().map(decode_span).collect::<Vec<_>>(), || hasher.update(&batch));
                for (record, (number, _)) in records.into_iter().zip(spans.drain(..)) {
                    let record = record.map_err(|error| self.with_advice(error))?;
                    let line = Line { kind: "", text: &[], source, number };
                    take(record).map_err(|message| self.with_advice(line.error(&message)))?;
                }
                batch.clear();
            }
            if let Some(end) = end {
                return Ok(if end.digest == hasher.finish().digest() { Records::Intact } else { Records::Changed });
            }
        }
    }

    /// Refuses records that were changed after they were written.
    pub fn require_intact(&self, records: Records) -> Result<()> {
        match records {
            Records::Intact => Ok(()),
            Records::Changed => Err(self.error("the records do not match the digest in the end line")),
        }
    }

    /// Refuses anything after the stream's end line.
    pub fn require_exhausted(&mut self) -> Result<()> {
        if self.next_line(&mut Vec::new())? { Err(self.error("more follows the end line")) } else { Ok(()) }
    }

    /// An error at the line that was read last.
    pub fn error(&self, message: &str) -> Error {
        self.with_advice(Error::input(format!("{}, line {}: {message}", self.source, self.number.max(1))))
    }

    fn with_advice(&self, error: Error) -> Error {
        Error::input(format!("{error}; make the stream with `{}`", self.stream.producer()))
    }

    fn refusal(&self, found: &str) -> Error {
        self.error(&format!("expected a {} stream, but {found}", self.stream))
    }

    fn cut_short(&self) -> Error {
        self.error(&format!("the {} stream stops before its end line, so it was cut or its writer failed", self.stream))
    }

    /// Appends the next line that is not blank, ended by one line feed. False at the end of the input.
    fn next_line(&mut self, buffer: &mut Vec<u8>) -> Result<bool> {
        let start = buffer.len();
        for _ in 0..=MOST_BLANK_LINES {
            let read = std::io::Read::take(&mut *self.input, LONGEST_LINE).read_until(b'\n', buffer);
            match read.map_err(|cause| Error::unreadable(self.source, &cause))? as u64 {
                0 => return Ok(false),
                LONGEST_LINE => return Err(self.error("the next line is longer than the limit of 256 MiB")),
                _ => self.number += 1,
            }
            buffer.truncate(start + buffer[start..].trim_ascii_end().len());
            if buffer.len() > start {
                buffer.push(b'\n');
                return Ok(true);
            }
        }
        Err(self.error("more than the limit of 10,000 blank lines follow each other"))
    }
}
