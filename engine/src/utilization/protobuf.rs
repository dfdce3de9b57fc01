//! YARN's wire form of a record.

use prost::Message;

use super::Utilization;

/// YARN's `ResourceUtilizationProto`.
#[derive(Message)]
struct Record {
    #[prost(int32, optional, tag = "1")]
    pmem: Option<i32>,
    #[prost(int32, optional, tag = "2")]
    vmem: Option<i32>,
    #[prost(float, optional, tag = "3")]
    cpu: Option<f32>,
    #[prost(message, repeated, tag = "4")]
    custom_resources: Vec<Custom>,
}

/// YARN's `StringFloatMapProto`. Its fields are required, which `prost` would not check.
#[derive(Message)]
struct Custom {
    #[prost(string, optional, tag = "1")]
    key: Option<String>,
    #[prost(float, optional, tag = "2")]
    value: Option<f32>,
}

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

impl ProtobufError {
    /// `prost` tells its errors apart only in their text, and calls a varint invalid that is only cut short.
    fn of(error: &prost::DecodeError, unread: &[u8]) -> Self {
        match error.to_string() {
            text if text.contains("buffer underflow")
                || (text.contains("invalid varint") && unread.is_empty()) =>
            {
                Self::Truncated
            }
            text if text.contains("not UTF-8") => Self::Malformed("a name is not UTF-8"),
            _ => Self::Malformed("a field is not well formed"),
        }
    }
}

impl Utilization {
    /// The bytes of YARN's `ResourceUtilizationProto`, with the custom values in the order of
    /// their names. It needs the feature `protobuf`.
    pub fn to_protobuf(&self) -> Result<Vec<u8>, ProtobufError> {
        let narrow = |mb: i64| i32::try_from(mb).map_err(|_| ProtobufError::MemoryOutOfRange(mb));
        let custom =
            |(name, value): (&str, f32)| Custom { key: Some(name.into()), value: Some(value) };
        let record = Record {
            pmem: Some(narrow(self.physical_mb())?),
            vmem: Some(narrow(self.virtual_mb())?),
            cpu: Some(self.vcores()),
            custom_resources: self.customs().map(custom).collect(),
        };
        Ok(record.encode_to_vec())
    }

    /// Reads YARN's `ResourceUtilizationProto`. A missing figure is 0, the last of a repeated
    /// field or name is kept, and unknown fields are skipped. It needs the feature `protobuf`.
    pub fn from_protobuf(mut bytes: &[u8]) -> Result<Self, ProtobufError> {
        let read = Record::decode(&mut bytes).map_err(|it| ProtobufError::of(&it, bytes))?;
        let customs: Option<Vec<_>> =
            read.custom_resources.iter().map(|it| it.key.as_deref().zip(it.value)).collect();
        let mut record = Self::new(read.pmem().into(), read.vmem().into(), read.cpu());
        record
            .replace_customs(customs.ok_or(ProtobufError::Malformed(
                "a custom resource lacks its name or its value",
            ))?);
        Ok(record)
    }
}
