//! As much of protobuf's encoding as two small messages need.

use super::ProtobufError::{self, Malformed, Truncated};

const VARINT: u32 = 0;
const FIXED_64: u32 = 1;
const DELIMITED: u32 = 2;
const GROUP_START: u32 = 3;
const GROUP_END: u32 = 4;
const FIXED_32: u32 = 5;

/// Bounds the stack that skipping takes.
const MAX_GROUP_DEPTH: usize = 100;

#[derive(Default)]
pub(super) struct Writer(Vec<u8>);

impl Writer {
    pub(super) fn int32(&mut self, field: u32, value: i32) {
        self.tag(field, VARINT);
        // A negative int32 is widened with its sign, to ten bytes.
        self.varint(i64::from(value) as u64);
    }

    pub(super) fn float(&mut self, field: u32, value: f32) {
        self.tag(field, FIXED_32);
        self.0.extend(value.to_le_bytes());
    }

    pub(super) fn bytes(&mut self, field: u32, bytes: &[u8]) {
        self.tag(field, DELIMITED);
        self.varint(bytes.len() as u64);
        self.0.extend(bytes);
    }

    pub(super) fn finish(self) -> Vec<u8> {
        self.0
    }

    fn tag(&mut self, field: u32, wire_type: u32) {
        self.varint((field << 3 | wire_type).into());
    }

    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }
}

pub(super) enum Value<'a> {
    Varint(u64),
    Float(f32),
    Bytes(&'a [u8]),
    /// Of a type that neither message uses.
    Skipped,
}

pub(super) struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// The next field's number and value, or none at the end.
    pub(super) fn next_field(&mut self) -> Result<Option<(u32, Value<'a>)>, ProtobufError> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let (field, wire_type) = self.tag()?;
        Ok(Some((field, self.value(field, wire_type, 0)?)))
    }

    fn tag(&mut self) -> Result<(u32, u32), ProtobufError> {
        match u32::try_from(self.varint()?) {
            Ok(tag @ 8..) => Ok((tag >> 3, tag & 7)),
            _ => Err(Malformed("a field's number is out of range")),
        }
    }

    fn value(&mut self, field: u32, wire: u32, depth: usize) -> Result<Value<'a>, ProtobufError> {
        match wire {
            VARINT => self.varint().map(Value::Varint),
            FIXED_32 => self.array().map(|bytes| Value::Float(f32::from_le_bytes(bytes))),
            FIXED_64 => self.array::<8>().map(|_| Value::Skipped),
            DELIMITED => {
                let length = usize::try_from(self.varint()?).map_err(|_| Truncated)?;
                self.0.split_off(..length).map(Value::Bytes).ok_or(Truncated)
            }
            GROUP_START => self.skip_group(field, depth + 1).map(|()| Value::Skipped),
            GROUP_END => Err(Malformed("a group ends that did not start")),
            _ => Err(Malformed("a wire type is unknown")),
        }
    }

    fn skip_group(&mut self, group: u32, depth: usize) -> Result<(), ProtobufError> {
        if depth > MAX_GROUP_DEPTH {
            return Err(Malformed("groups are nested too deeply"));
        }
        loop {
            let (field, wire_type) = self.tag()?;
            if (field, wire_type) == (group, GROUP_END) {
                return Ok(());
            }
            self.value(field, wire_type, depth)?;
        }
    }

    fn varint(&mut self) -> Result<u64, ProtobufError> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let [byte] = self.array()?;
            if shift == 63 && byte > 1 {
                break;
            }
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(Malformed("a varint has more than 64 bits"))
    }

    fn array<const LENGTH: usize>(&mut self) -> Result<[u8; LENGTH], ProtobufError> {
        let (first, rest) = self.0.split_first_chunk().ok_or(Truncated)?;
        self.0 = rest;
        Ok(*first)
    }
}
