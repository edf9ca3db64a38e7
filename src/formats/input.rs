//! Opens a file as bytes or as text, through gzip or xz where it is compressed.

use super::BUFFER_BYTES;
use super::bounds::{LineLimit, LineLimited, RatioLimited};
use crate::{Error, Message, Result, memory, message};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use flate2::read::MultiGzDecoder;
use lzma_rust2::XzReader;
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const XZ_MAGIC: &[u8] = b"\xfd7zXZ";
/// The most that an xz header may claim for its dictionary; `xz -9` takes a sixteenth of it.
const XZ_MEMORY_KB: u32 = 1 << 20;
/// The most bytes from a pipe, which is held in memory.
const MOST_PIPED: u64 = 1 << 30;

/// Compressions that are recognised only to say so.
const OTHER_COMPRESSIONS: [(&[u8], &str); 2] = [(b"BZh9", "bzip2"), (b"\x28\xb5\x2f\xfd", "zstd")];

pub(super) trait Seekable: Read + Seek {}
impl<T: Read + Seek> Seekable for T {}

#[derive(Clone, Copy, Debug)]
enum Codec {
    Gzip,
    Xz,
}

#[derive(Clone, Debug)]
struct SharedBytes(Arc<Vec<u8>>);

impl AsRef<[u8]> for SharedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// A file that can be read from its start any number of times.
#[derive(Clone, Debug)]
pub(super) struct InputFile {
    path: PathBuf,
    /// The content of a pipe, which cannot be opened twice, or text that was made in memory.
    held: Option<SharedBytes>,
    codec: Option<Codec>,
    magic: Vec<u8>,
    /// The lines, from 1, that its text shows as empty.
    skipped: Arc<HashSet<usize>>,
}

impl InputFile {
    pub fn open(path: &Path) -> Result<Self> {
        let failed = |source| Error::io(path, source);
        let kind = std::fs::metadata(path).map_err(failed)?;
        let mut input = Self {
            path: path.into(),
            held: None,
            codec: None,
            magic: Vec::new(),
            skipped: Arc::default(),
        };
        if kind.is_dir() {
            return Err(input.error("this is a folder; name a file"));
        }
        if !kind.is_file() {
            let bytes = input.drain(File::open(path).map_err(failed)?.take(MOST_PIPED + 1))?;
            if bytes.len() as u64 > MOST_PIPED {
                return Err(input.error("a pipe may bring at most 1 GiB; save the data as a file"));
            }
            input.held = Some(SharedBytes(bytes.into()));
        }
        input.magic = input.read_magic()?;
        input.codec = [(GZIP_MAGIC, Codec::Gzip), (XZ_MAGIC, Codec::Xz)]
            .into_iter()
            .find_map(|(magic, codec)| input.magic.starts_with(magic).then_some(codec));
        if input.codec.is_some() {
            input.magic = input.read_magic()?;
        }
        if input.magic.is_empty() {
            return Err(input.error("the file is empty"));
        }
        match OTHER_COMPRESSIONS.iter().find(|(magic, _)| input.magic.starts_with(magic)) {
            Some((_, name)) => Err(input.error(format!(
                "the file is compressed with {name}; unpack it, or use gzip or xz"
            ))),
            None => Ok(input),
        }
    }

    /// Uncompressed bytes that are in no file. Errors about them go through [`without_path`].
    pub fn in_memory(bytes: Vec<u8>) -> Self {
        let magic = bytes.iter().take(16).copied().collect();
        Self {
            path: PathBuf::new(),
            held: Some(SharedBytes(bytes.into())),
            codec: None,
            magic,
            skipped: Arc::default(),
        }
    }

    /// Other content under the same name.
    pub fn rewritten(&self, bytes: Vec<u8>) -> Self {
        Self { path: self.path.clone(), ..Self::in_memory(bytes) }
    }

    /// The same file, with these lines of its text empty.
    pub fn without_lines(&self, lines: &[usize]) -> Self {
        Self { skipped: Arc::new(lines.iter().copied().collect()), ..self.clone() }
    }

    pub fn skips(&self, line: usize) -> bool {
        self.skipped.contains(&line)
    }

    fn read_magic(&self) -> Result<Vec<u8>> {
        self.drain(self.bytes()?.take(16))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The first 16 bytes of the content, or all of a shorter one.
    pub fn magic(&self) -> &[u8] {
        &self.magic
    }

    fn stored(&self) -> Result<Box<dyn Seekable>> {
        Ok(match &self.held {
            Some(bytes) => Box::new(Cursor::new(bytes.clone())),
            None => Box::new(File::open(&self.path).map_err(|source| self.failed(source))?),
        })
    }

    pub fn bytes(&self) -> Result<Box<dyn Read>> {
        let stored = self.stored()?;
        Ok(match self.codec {
            Some(Codec::Gzip) => Box::new(RatioLimited::new(stored, MultiGzDecoder::new)),
            Some(Codec::Xz) => Box::new(RatioLimited::new(stored, |packed| {
                XzReader::new_mem_limit(BufReader::new(packed), true, XZ_MEMORY_KB)
            })),
            None => stored,
        })
    }

    pub fn seekable(&self) -> Result<Box<dyn Seekable>> {
        if self.codec.is_some() {
            Ok(Box::new(Cursor::new(self.drain(self.bytes()?)?)))
        } else {
            self.stored()
        }
    }

    /// The content as UTF-8 without a byte-order mark, with `\n` ending each line.
    pub fn text(&self) -> Result<BufReader<Box<dyn Read>>> {
        let text =
            Decoded { text: Box::new(DecodeReaderBytes::new(self.bytes()?)), is_known: false };
        let mut text: Box<dyn Read> = Box::new(LineFeeds { text, after_return: false });
        if !self.skipped.is_empty() {
            let skipped = self.skipped.clone();
            text = Box::new(Skipping { text: BufReader::new(text), skipped, line: 1 });
        }
        Ok(BufReader::with_capacity(BUFFER_BYTES, text))
    }

    /// The [text](Self::text), with a limit on each line.
    pub fn lines(&self, limit: LineLimit) -> Result<BufReader<Box<dyn Read>>> {
        let text = LineLimited::new(self.text()?.into_inner(), limit);
        Ok(BufReader::with_capacity(BUFFER_BYTES, Box::new(text)))
    }

    /// Reads one of this file's streams to its end.
    pub fn drain(&self, mut reader: impl Read) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        loop {
            memory::reserve(&mut bytes, 1).map_err(|error| with_path(error, &self.path))?;
            let mut part = reader.by_ref().take((bytes.capacity() - bytes.len()) as u64);
            if part.read_to_end(&mut bytes).map_err(|source| self.failed(source))? == 0 {
                return Ok(bytes);
            }
        }
    }

    pub fn error(&self, message: impl Into<Message>) -> Error {
        Error::content(&self.path, None, message)
    }

    pub fn error_at(&self, line: usize, message: impl Into<Message>) -> Error {
        Error::content(&self.path, Some(line), message)
    }

    /// An error on the line of `text` that holds the byte at `offset`.
    pub fn error_in(&self, text: &str, offset: usize, message: impl Into<Message>) -> Error {
        self.error_at(1 + text[..offset].matches('\n').count(), message)
    }

    /// Puts a failed read into words: decoders report damage as I/O errors.
    pub fn failed(&self, source: io::Error) -> Error {
        use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
        self.error(match source.kind() {
            UnexpectedEof => "the file is truncated; copy or export it again",
            InvalidData | InvalidInput => "the file is damaged; copy or export it again",
            _ => return Error::io(&self.path, source),
        })
    }
}

/// The extension in lower case, looking past `.gz` or `.xz`; empty if there is none.
pub(crate) fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.strip_suffix(".gz").or(name.strip_suffix(".xz")).unwrap_or(&name);
    name.rsplit_once('.').map_or("", |(_, extension)| extension).to_owned()
}

/// Decodes a legacy encoding, which is told from the text that follows the first sign outside ASCII.
struct Decoded {
    text: Box<dyn Read>,
    is_known: bool,
}

impl Read for Decoded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(buffer)?;
        if self.is_known || buffer[..count].is_ascii() {
            return Ok(count);
        }
        let mut sample = buffer[..count].to_vec();
        let is_all =
            self.text.by_ref().take(BUFFER_BYTES as u64).read_to_end(&mut sample)? < BUFFER_BYTES;
        // The detector would say so too, but it is slow.
        let is_utf8 = str::from_utf8(&sample).err().is_none_or(|error| error.error_len().is_none());
        let encoding = (!is_utf8).then(|| {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(&sample, is_all);
            detector.guess(None, Utf8Detection::Deny)
        });
        let text =
            Cursor::new(sample).chain(std::mem::replace(&mut self.text, Box::new(io::empty())));
        self.text = Box::new(DecodeReaderBytesBuilder::new().encoding(encoding).build(text));
        self.is_known = true;
        self.text.read(buffer)
    }
}

/// Empties some lines, so that the others keep their numbers.
struct Skipping<R> {
    text: R,
    skipped: Arc<HashSet<usize>>,
    line: usize,
}

impl<R: BufRead> Read for Skipping<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = if self.skipped.contains(&self.line) {
            self.text.skip_until(b'\n').and_then(|count| (&b"\n"[..count.min(1)]).read(buffer))?
        } else {
            let text = self.text.fill_buf()?;
            let count = (&text[..memchr::memchr(b'\n', text).map_or(text.len(), |end| end + 1)])
                .read(buffer)?;
            self.text.consume(count);
            count
        };
        self.line += usize::from(buffer[..count].ends_with(b"\n"));
        Ok(count)
    }
}

/// Turns CR and CRLF into LF, so that lines are counted as an editor shows them.
struct LineFeeds<R> {
    text: R,
    after_return: bool,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.text.read(buffer)?;
            let has_return = self.after_return || memchr::memchr(b'\r', &buffer[..count]).is_some();
            if count == 0 || !has_return {
                return Ok(count);
            }
            let mut kept = 0;
            for index in 0..count {
                let byte = buffer[index];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(!(byte == b'\n' && self.after_return));
                self.after_return = byte == b'\r';
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}

/// An error about data in memory, which has rows in place of a path and lines. Row 0 is a header.
pub(super) fn without_path(error: Error, row_of_line: impl Fn(usize) -> usize) -> Error {
    match error {
        Error::Content { line, message, .. } => match line.map(row_of_line) {
            None | Some(0) => Error::invalid(message),
            Some(row) => Error::invalid(message![format!("row {row}: "), message]),
        },
        Error::Io { source, .. } => Error::invalid(source.to_string()),
        error => error,
    }
}

/// Names the file in an error that names none.
pub(super) fn with_path(error: Error, path: &Path) -> Error {
    match error {
        Error::Invalid(message) => Error::content(path, None, message),
        error => error,
    }
}
