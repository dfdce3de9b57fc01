//! YARN's wire form of a record:
//!
//! ```text
//! message ResourceUtilizationProto {
//!   optional int32 pmem = 1;
//!   optional int32 vmem = 2;
//!   optional float cpu = 3;
//!   repeated StringFloatMapProto customResources = 4;
//! }
//! message StringFloatMapProto {
//!   required string key = 1;
//!   required float value = 2;
//! }
//! ```

mod wire;

use wire::{Reader, Value, Writer};

use super::Utilization;

const PMEM: u32 = 1;
const VMEM: u32 = 2;
const CPU: u32 = 3;
const CUSTOM: u32 = 4;
const KEY: u32 = 1;
const VALUE: u32 = 2;

/// Why a record has no protobuf form, or bytes are not one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ProtobufError {
    /// The form holds memory in 32 bits.
    #[error("{0} MB does not fit the 32 bits of YARN's record")]
    MemoryOutOfRange(i64),
    /// The bytes end in the middle of a field.
    #[error("the bytes end in the middle of a field")]
    Truncated,
    /// The bytes break a rule of protobuf's or of the message's.
    #[error("the bytes are not a ResourceUtilizationProto: {0}")]
    Malformed(&'static str),
}

impl Utilization {
    /// The bytes of YARN's `ResourceUtilizationProto`, with the custom values in the order of
    /// their names. It needs the feature `protobuf`.
    pub fn to_protobuf(&self) -> Result<Vec<u8>, ProtobufError> {
        let narrow = |mb: i64| i32::try_from(mb).map_err(|_| ProtobufError::MemoryOutOfRange(mb));
        let mut message = Writer::default();
        message.int32(PMEM, narrow(self.physical_mb())?);
        message.int32(VMEM, narrow(self.virtual_mb())?);
        message.float(CPU, self.vcores());
        for (name, value) in self.customs() {
            let mut entry = Writer::default();
            entry.bytes(KEY, name.as_bytes());
            entry.float(VALUE, value);
            message.bytes(CUSTOM, &entry.finish());
        }
        Ok(message.finish())
    }

    /// Reads YARN's `ResourceUtilizationProto`. A missing figure is 0, the last of a repeated
    /// field or name is kept, and unknown fields are skipped. It needs the feature `protobuf`.
    pub fn from_protobuf(bytes: &[u8]) -> Result<Self, ProtobufError> {
        let (mut physical_mb, mut virtual_mb, mut vcores, mut customs) = (0, 0, 0.0, Vec::new());
        let mut message = Reader::new(bytes);
        while let Some(field) = message.next_field()? {
            match field {
                // An int32 is the low half of its varint.
                (PMEM, Value::Varint(value)) => physical_mb = value as i32,
                (VMEM, Value::Varint(value)) => virtual_mb = value as i32,
                (CPU, Value::Float(value)) => vcores = value,
                (CUSTOM, Value::Bytes(entry)) => customs.push(read_custom(entry)?),
                (PMEM | VMEM | CPU | CUSTOM, _) => return Err(WRONG_TYPE),
                _ => {}
            }
        }
        let mut record = Self::new(physical_mb.into(), virtual_mb.into(), vcores);
        record.replace_customs(customs);
        Ok(record)
    }
}

const WRONG_TYPE: ProtobufError = ProtobufError::Malformed("a field has the wrong wire type");

fn read_custom(bytes: &[u8]) -> Result<(&str, f32), ProtobufError> {
    let (mut name, mut value) = (None, None);
    let mut entry = Reader::new(bytes);
    while let Some(field) = entry.next_field()? {
        match field {
            (KEY, Value::Bytes(text)) => {
                let not_text = |_| ProtobufError::Malformed("a name is not UTF-8");
                name = Some(str::from_utf8(text).map_err(not_text)?);
            }
            (VALUE, Value::Float(float)) => value = Some(float),
            (KEY | VALUE, _) => return Err(WRONG_TYPE),
            _ => {}
        }
    }
    name.zip(value).ok_or(ProtobufError::Malformed("a custom resource lacks its name or its value"))
}
