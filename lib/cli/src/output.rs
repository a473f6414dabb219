//! Where a tool's data goes: standard output or a file, through an optional jq filter.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, BufWriter, IsTerminal, Write},
    os::fd::AsFd,
    path::{Path, PathBuf},
};

use forge_jq::Jq;
use forge_records::{Error, Result, stream};
use forge_system::unix;
use serde::Serialize;
use tempfile::TempPath;

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Filter each record with a jq program
    #[arg(long, value_name = "FILTER")]
    jq: Option<String>,

    /// Print the filter's strings without quotes
    #[arg(short, long, requires = "jq")]
    raw_output: bool,

    /// Write to FILE: atomically, on success only, and leaving equal bytes untouched
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// The formats of a tool that has only text and records.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum PlainFormat {
    Text,
    #[value(alias = "json")]
    Jsonl,
}

impl OutputArgs {
    pub fn wants_text(&self, format: Option<PlainFormat>) -> bool {
        format.map_or(self.is_for_people(), |format| format == PlainFormat::Text)
    }

    /// Whether a person reads the output as it is, so that text is the better default than JSON lines.
    pub fn is_for_people(&self) -> bool {
        self.jq.is_none() && self.file().is_none() && io::stdout().is_terminal()
    }

    pub fn has_filter(&self) -> bool {
        self.jq.is_some()
    }

    /// Whether text may be coloured. Honours `NO_COLOR`.
    pub fn has_colors(&self) -> bool {
        self.file().is_none() && anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
    }

    /// Checks the arguments. Nothing is written or created yet.
    pub fn open(&self) -> Result<Output> {
        Ok(Output {
            jq: self.jq.as_deref().map(|program| Jq::compile("--jq", program, self.raw_output)).transpose()?,
            partial_line: Vec::new(),
            path: self.file().map(Path::to_owned),
            sink: None,
            is_gate: false,
        })
    }

    /// The file that the output will end up in, whether `--output` or the shell names it.
    pub fn destination(&self) -> &Path {
        self.file().unwrap_or(Path::new("/dev/stdout"))
    }

    fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }
}

/// Takes records, text or, through [`Write`], a whole stream. Nothing is certain to arrive until [`Self::finish`].
pub struct Output {
    jq: Option<Jq>,
    partial_line: Vec<u8>,
    path: Option<PathBuf>,
    /// Opened on the first write, so that a scan earlier in the pipeline does not meet the temporary file.
    sink: Option<Sink>,
    is_gate: bool,
}

struct Sink {
    writer: BufWriter<File>,
    /// The temporary file, and the file that it will replace.
    replacement: Option<(TempPath, PathBuf)>,
}

impl Output {
    /// For a tool whose exit status is a verdict: the work goes on when the reader stops listening.
    pub fn as_gate(self, is_gate: bool) -> Self {
        Self { is_gate, ..self }
    }

    /// Prints one JSON line with `kind` as its `type`.
    pub fn record(&mut self, kind: &str, record: &impl Serialize) -> Result<()> {
        let mut line = Vec::new();
        stream::encode(&mut line, kind, record);
        self.write_all(&line).map_err(Error::output)
    }

    pub fn text(&mut self, text: &str) -> Result<()> {
        self.write_all(text.as_bytes()).map_err(Error::output)
    }

    /// Sends what is buffered and, with `--output`, publishes the file.
    pub fn finish(mut self) -> Result<()> {
        if !self.partial_line.is_empty() {
            self.text("\n")?;
        }
        self.flush().map_err(Error::output)?;
        match self.sink.and_then(|sink| sink.replacement) {
            Some((new, path)) if !have_equal_bytes(&new, &path).unwrap_or(false) => {
                new.persist(path).map_err(|cause| Error::output(cause.error))
            }
            _ => Ok(()),
        }
    }

    fn send(&mut self, action: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> io::Result<()> {
        let sink = match &mut self.sink {
            Some(sink) => sink,
            empty => empty.insert(Sink::open(self.path.as_deref())?),
        };
        match action(&mut sink.writer) {
            Err(cause) if self.is_gate && cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            result => result,
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(jq) = &self.jq else { return self.send(|writer| writer.write_all(bytes)).map(|()| bytes.len()) };
        let mut results = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.partial_line.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                jq.apply(&self.partial_line, &mut results).map_err(io::Error::other)?;
                self.partial_line.clear();
            }
        }
        self.send(|writer| writer.write_all(&results)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.send(Write::flush)
    }
}

impl Sink {
    fn open(path: Option<&Path>) -> io::Result<Self> {
        let (file, replacement) = match path.map(|path| (path, fs::metadata(path).ok())) {
            // The standard library's handle looks for line ends in all that it writes.
            None => (io::stdout().as_fd().try_clone_to_owned()?.into(), None),
            // A device or pipe must be written to, not replaced.
            Some((path, Some(metadata))) if !metadata.is_file() => (File::options().write(true).open(path)?, None),
            Some((path, metadata)) => {
                let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
                let permissions = metadata.map_or(unix::permissions(0o666), |metadata| metadata.permissions());
                let mut builder = tempfile::Builder::new();
                builder.prefix(".forge-").suffix(".jsonl").permissions(permissions);
                let (file, temporary) = builder.tempfile_in(path.parent().unwrap_or(&path))?.into_parts();
                (file, Some((temporary, path)))
            }
        };
        Ok(Self { writer: BufWriter::with_capacity(1 << 16, file), replacement })
    }
}

fn have_equal_bytes(first: &Path, second: &Path) -> io::Result<bool> {
    let (mut first, mut second) = (BufReader::new(File::open(first)?), BufReader::new(File::open(second)?));
    loop {
        let (a, b) = (first.fill_buf()?, second.fill_buf()?);
        let length = a.len().min(b.len());
        if length == 0 || a[..length] != b[..length] {
            return Ok(a.is_empty() && b.is_empty());
        }
        first.consume(length);
        second.consume(length);
    }
}
