//! Our bytes against those of `prost`.

use allotter::ProtobufError::{Malformed, MemoryOutOfRange, Truncated};
use allotter::Utilization;
use proptest::prelude::*;
use prost::Message;

#[derive(Clone, PartialEq, Message)]
struct Proto {
    #[prost(int32, optional, tag = "1")]
    pmem: Option<i32>,
    #[prost(int32, optional, tag = "2")]
    vmem: Option<i32>,
    #[prost(float, optional, tag = "3")]
    cpu: Option<f32>,
    #[prost(message, repeated, tag = "4")]
    customs: Vec<Custom>,
}

#[derive(Clone, PartialEq, Message)]
struct Custom {
    #[prost(string, required, tag = "1")]
    key: String,
    #[prost(float, required, tag = "2")]
    value: f32,
}

fn meaning(proto: &Proto) -> Utilization {
    let mut record = Utilization::new(proto.pmem().into(), proto.vmem().into(), proto.cpu());
    proto.customs.iter().for_each(|it| record.set_custom(&it.key, it.value));
    record
}

fn any_proto() -> impl Strategy<Value = Proto> {
    let float = || any::<u32>().prop_map(f32::from_bits);
    let custom = ("[ab]?|.{0,150}", float()).prop_map(|(key, value)| Custom { key, value });
    let customs = prop::collection::vec(custom, 0..5);
    (any::<[Option<i32>; 2]>(), prop::option::of(float()), customs)
        .prop_map(|([pmem, vmem], cpu, customs)| Proto { pmem, vmem, cpu, customs })
}

proptest! {
    #[test]
    fn we_read_what_the_library_writes(proto in any_proto()) {
        prop_assert_eq!(Utilization::from_protobuf(&proto.encode_to_vec()), Ok(meaning(&proto)));
    }

    #[test]
    fn the_library_reads_our_bytes_and_writes_the_same(proto in any_proto()) {
        let record = meaning(&proto);
        let bytes = record.to_protobuf().unwrap();
        let read = Proto::decode(&*bytes).unwrap();
        prop_assert_eq!(meaning(&read), record);
        prop_assert_eq!(read.encode_to_vec(), bytes);
    }

    #[test]
    fn damaged_bytes_are_refused_or_read_as_the_library_reads_them(
        proto in any_proto(),
        place in any::<prop::sample::Index>(),
        byte in any::<Option<u8>>(),
    ) {
        let mut bytes = meaning(&proto).to_protobuf().unwrap();
        let at = place.index(bytes.len());
        match byte {
            Some(byte) => bytes[at] = byte,
            None => bytes.truncate(at),
        }
        let theirs = Proto::decode(&*bytes).ok().map(|proto| meaning(&proto));
        match Utilization::from_protobuf(&bytes) {
            // The library does not enforce `required`.
            Err(Malformed(cause)) if cause.contains("lacks") => {}
            ours => prop_assert_eq!(ours.ok(), theirs),
        }
    }
}

#[test]
fn a_sum_survives_the_wire() {
    let gpu = Utilization::new(10, 20, 0.5).with_custom("g", 1.0);
    let bytes = (&gpu + &gpu).to_protobuf().unwrap();
    assert_eq!(bytes, b"\x08\x14\x10\x28\x1d\0\0\x80\x3f\x22\x08\x0a\x01g\x15\0\0\0\x40");
    assert_eq!(Utilization::from_protobuf(&bytes).unwrap() - &gpu, gpu);
}

#[test]
fn unknown_fields_of_every_type_are_skipped() {
    let bytes = b"\x28\x01\x31abcdefgh\x3a\x02ab\x43\x08\x09\x44\x4dabcd\x08\x07";
    assert_eq!(Utilization::from_protobuf(bytes), Ok(Utilization::new(7, 0, 0.0)));
    assert_eq!(Proto::decode(&bytes[..]).unwrap().pmem, Some(7));
}

#[test]
fn malformed_bytes_are_an_error() {
    let no_entry = Malformed("a custom resource lacks its name or its value");
    let cases: [(&[u8], _); 11] = [
        (b"\x08", Truncated),
        (b"\x22\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", Truncated),
        (b"\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02", Malformed("a field is not well formed")),
        (b"\x00\x00", Malformed("a field is not well formed")),
        (b"\x18\x01", Malformed("a field is not well formed")),
        (b"\x2e", Malformed("a field is not well formed")),
        (b"\x2b\x34", Malformed("a field is not well formed")),
        (&[0x2b; 100_000], Malformed("a field is not well formed")),
        (b"\x22\x03\x0a\x01\xff", Malformed("a name is not UTF-8")),
        (b"\x22\x03\x0a\x01g", no_entry.clone()),
        (b"\x22\x05\x15\0\0\0\0", no_entry),
    ];
    for (bytes, error) in cases {
        assert_eq!(Utilization::from_protobuf(bytes), Err(error));
    }
}

#[test]
fn memory_beyond_32_bits_has_no_wire_form() {
    assert_eq!(Utilization::new(0, 1 << 31, 0.0).to_protobuf(), Err(MemoryOutOfRange(1 << 31)));
}
