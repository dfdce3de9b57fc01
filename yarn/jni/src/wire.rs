//! The bytes that cross, as `Batch.java` writes and `Answers.java` reads them.
//!
//! Numbers are little-endian, and texts and lists start with their length. Both halves ship in one
//! jar, so a batch that cannot be read is a bug, and panics.

use std::fmt::Display;

pub const VERSION: i32 = 3;

pub struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn take(&mut self, length: usize) -> &'a [u8] {
        self.0.split_off(..length).expect("the batch ends inside a call")
    }

    fn array<const N: usize>(&mut self) -> [u8; N] {
        self.take(N).try_into().expect("it has that length")
    }

    pub fn byte(&mut self) -> u8 {
        self.take(1)[0]
    }

    pub fn flag(&mut self) -> bool {
        self.byte() != 0
    }

    pub fn int(&mut self) -> i32 {
        i32::from_le_bytes(self.array())
    }

    pub fn long(&mut self) -> i64 {
        i64::from_le_bytes(self.array())
    }

    pub fn float(&mut self) -> f32 {
        f32::from_le_bytes(self.array())
    }

    pub fn text(&mut self) -> &'a str {
        str::from_utf8(self.bytes()).expect("a text is UTF-8")
    }

    pub fn bytes(&mut self) -> &'a [u8] {
        let length = self.int() as usize;
        self.take(length)
    }

    pub fn optional<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.flag().then(|| read(self))
    }

    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.int()).map(|_| read(self)).collect()
    }

    pub fn texts(&mut self) -> Vec<String> {
        self.list(|input| input.text().into())
    }
}

pub struct Writer(Vec<u8>);

impl Writer {
    /// With room for most answers.
    pub fn new() -> Self {
        Self(Vec::with_capacity(512))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    fn put(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn byte(&mut self, value: u8) -> &mut Self {
        self.put(&[value])
    }

    pub fn flag(&mut self, value: bool) -> &mut Self {
        self.byte(value.into())
    }

    pub fn int(&mut self, value: i32) -> &mut Self {
        self.put(&value.to_le_bytes())
    }

    pub fn long(&mut self, value: i64) -> &mut Self {
        self.put(&value.to_le_bytes())
    }

    pub fn float(&mut self, value: f32) -> &mut Self {
        self.put(&value.to_le_bytes())
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.int(text.len() as i32).put(text.as_bytes())
    }

    pub fn texts(&mut self, texts: &[String]) -> &mut Self {
        self.int(texts.len() as i32);
        texts.iter().fold(self, |output, text| output.text(text))
    }

    /// The answer to a call that can be refused: a flag, and then the value or the message.
    pub fn result<T>(&mut self, result: Result<T, impl Display>, write: impl FnOnce(&mut Self, T)) {
        match result {
            Ok(value) => write(self.flag(true), value),
            Err(refusal) => _ = self.flag(false).text(&refusal.to_string()),
        }
    }
}
