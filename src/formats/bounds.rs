//! Readers that give up on input without end.

use std::cell::Cell;
use std::io::{self, ErrorKind, Read};
use std::rc::Rc;

/// The most bytes in a line of a table or an alignment.
pub(super) const LONGEST_LINE: usize = 16 << 20;
/// A compressed file may unpack to so many bytes, and beyond them to so many times its own.
const FREELY_UNPACKED: u64 = 128 << 20;
const HIGHEST_RATIO: u64 = 500;

fn too_large(message: String) -> io::Error {
    io::Error::new(ErrorKind::FileTooLarge, message)
}

/// Compressed bytes, counted as a decoder takes them.
pub(super) struct Packed<R> {
    bytes: R,
    taken: Rc<Cell<u64>>,
}

impl<R: Read> Read for Packed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer).inspect(|&count| self.taken.update(|taken| taken + count as u64))
    }
}

/// What a decoder gives, while that stays in proportion to what it takes.
pub(super) struct Unpacked<D> {
    decoder: D,
    taken: Rc<Cell<u64>>,
    given: u64,
}

impl<D> Unpacked<D> {
    pub fn new<R>(bytes: R, decoder: impl FnOnce(Packed<R>) -> D) -> Self {
        let taken = Rc::new(Cell::new(0));
        Self { decoder: decoder(Packed { bytes, taken: taken.clone() }), taken, given: 0 }
    }
}

impl<D: Read> Read for Unpacked<D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.given > FREELY_UNPACKED.max(HIGHEST_RATIO * self.taken.get()) {
            return Err(too_large(format!(
                "the file unpacks to over {HIGHEST_RATIO} times its size; if it really is data, \
                 unpack it first"
            )));
        }
        self.decoder.read(buffer).inspect(|&count| self.given += count as u64)
    }
}

/// Text whose lines are no longer than [`LONGEST_LINE`], to within a buffer.
pub(super) struct ShortLines<R> {
    text: R,
    /// The bytes since the last line feed.
    run: usize,
}

impl<R> ShortLines<R> {
    pub fn new(text: R) -> Self {
        Self { text, run: 0 }
    }
}

impl<R: Read> Read for ShortLines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(buffer)?;
        let last_line = buffer[..count].iter().rev().position(|&byte| byte == b'\n');
        self.run = last_line.unwrap_or(self.run + count);
        if self.run > LONGEST_LINE {
            return Err(too_large(format!(
                "a line is longer than the {} MiB that a row may take; save a table this wide as .npy",
                LONGEST_LINE >> 20
            )));
        }
        Ok(count)
    }
}
