//! Limits on the length of a line and on the compression ratio, against decompression bombs.

use super::BUFFER_BYTES;
use std::cell::Cell;
use std::io::{self, ErrorKind, Read};
use std::rc::Rc;

/// The most bytes in a line, and what to do about a longer one.
#[derive(Clone, Copy)]
pub(super) struct LineLimit {
    pub bytes: usize,
    remedy: &'static str,
}

pub(super) const TABLE_LINE: LineLimit =
    LineLimit { bytes: 16 << 20, remedy: "save a table this wide as .npy" };
/// Shorter, since each cell of a problem's line takes 16 bytes.
pub(super) const PROBLEM_LINE: LineLimit =
    LineLimit { bytes: 4 << 20, remedy: "give each term, clause or row of a matrix its own line" };
/// A compressed file may unpack to this many bytes, and beyond them by [`HIGHEST_RATIO`].
pub(super) const FREELY_UNPACKED: u64 = 64 << 20;
const HIGHEST_RATIO: u64 = 500;

pub(super) fn too_large(message: String) -> io::Error {
    io::Error::new(ErrorKind::FileTooLarge, message)
}

/// Compressed bytes, counted as a decoder takes them.
pub(super) struct CountingReader<R> {
    bytes: R,
    taken: Rc<Cell<u64>>,
}

impl<R: Read> Read for CountingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer).inspect(|&count| self.taken.update(|taken| taken + count as u64))
    }
}

/// A decoder that fails once its output is too large for its input.
pub(super) struct RatioLimited<D> {
    decoder: D,
    taken: Rc<Cell<u64>>,
    given: u64,
    /// The bytes of output that count as one.
    number_size: u64,
}

impl<D> RatioLimited<D> {
    pub fn new<R>(bytes: R, decoder: impl FnOnce(CountingReader<R>) -> D) -> Self {
        let taken = Rc::new(Cell::new(0));
        let decoder = decoder(CountingReader { bytes, taken: taken.clone() });
        Self { decoder, taken, given: 0, number_size: 1 }
    }

    /// For an array that takes `packed` bytes of an archive. The limit is on its numbers, not its
    /// bytes, since sparse data saved as `float64` has a very high ratio.
    pub fn numbers(decoder: D, packed: u64, number_size: u64) -> Self {
        Self { decoder, taken: Rc::new(packed.into()), given: 0, number_size }
    }
}

impl<D: Read> Read for RatioLimited<D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let allowed = FREELY_UNPACKED.max(HIGHEST_RATIO.saturating_mul(self.taken.get()));
        if self.given / self.number_size > allowed {
            return Err(too_large(format!(
                "the file unpacks to over {HIGHEST_RATIO} times its size; if it really is data, \
                 unpack it first"
            )));
        }
        self.decoder.read(buffer).inspect(|&count| self.given += count as u64)
    }
}

/// Text that fails at a line longer than the limit, give or take one buffer.
pub(super) struct LineLimited<R> {
    text: R,
    limit: LineLimit,
    /// The bytes since the last line feed.
    run: usize,
}

impl<R> LineLimited<R> {
    pub fn new(text: R, limit: LineLimit) -> Self {
        Self { text, limit, run: 0 }
    }
}

impl<R: Read> Read for LineLimited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.text.by_ref().take(BUFFER_BYTES as u64).read(buffer)?;
        let last_feed = memchr::memrchr(b'\n', &buffer[..count]);
        self.run = last_feed.map_or(self.run + count, |at| count - at - 1);
        let LineLimit { bytes, remedy } = self.limit;
        if self.run > bytes {
            return Err(too_large(format!("a line is longer than {} MiB; {remedy}", bytes >> 20)));
        }
        Ok(count)
    }
}
