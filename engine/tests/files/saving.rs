//! Files as people save them, and files that are past the limits.

use std::io::Write;

use allotter::files::WarningKind::YarnRefuses;
use allotter::files::{self, FileError, Loaded};
use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::NamedTempFile;

use super::support::*;

const BODY: &str = "<allocations>\n<queue name='café'/>\n<typo/>\n</allocations>\n";

fn load(bytes: &[u8]) -> Result<Loaded, FileError> {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    files::load(&file)
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn declared(encoding: &str) -> String {
    format!("<?xml version='1.0' encoding='{encoding}'?>{BODY}")
}

fn latin_1(text: &str) -> Vec<u8> {
    text.chars().map(|c| c as u8).collect()
}

fn utf_16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}

#[test]
fn each_way_of_saving_gives_the_same_queues_and_lines() {
    for (way, bytes) in [
        ("a byte-order mark", format!("\u{feff}{BODY}").into_bytes()),
        ("CRLF", BODY.replace('\n', "\r\n").into_bytes()),
        ("CR", BODY.replace('\n', "\r").into_bytes()),
        ("UTF-16LE", utf_16(&format!("\u{feff}{BODY}"), u16::to_le_bytes)),
        ("UTF-16BE", utf_16(&format!("\u{feff}{}", declared("UTF-16")), u16::to_be_bytes)),
        ("gzip", gzip(BODY.as_bytes())),
        ("spaces", BODY.replace("'café'", "' café\u{a0}' ").into_bytes()),
        ("a character reference", BODY.replace('é', "&#233;").into_bytes()),
    ] {
        let loaded = load(&bytes).unwrap_or_else(|error| panic!("{way}: {error}"));
        assert_eq!(started(&loaded).queue_paths(), ["root", "root.café"], "{way}");
        assert_eq!(
            loaded.warnings().iter().map(|it| it.line()).collect::<Vec<_>>(),
            [Some(3)],
            "{way}"
        );
    }
}

#[test]
fn ways_that_yarn_refuses_are_read_with_a_warning() {
    for (bytes, line, words) in [
        (format!("\n{}", declared("UTF-8")).into_bytes(), 2, "before the XML declaration"),
        (utf_16(&format!("\u{feff}{}", declared("UTF-8")), u16::to_le_bytes), 1, "declares UTF-8"),
        ([&latin_1("<!-- é -->"), BODY.as_bytes()].concat(), 1, "not UTF-8"),
        (format!("<!DOCTYPE allocations>{BODY}").into_bytes(), 1, "DOCTYPE"),
    ] {
        let loaded = load(&bytes).unwrap();
        assert_eq!(started(&loaded).queue_paths(), ["root", "root.café"], "{words}");
        assert_warns(&loaded, YarnRefuses, line, words);
    }
}

#[test]
fn a_broken_file_is_refused_with_its_fault() {
    assert_fails(load(&latin_1(&declared("ISO-8859-1"))), 2, "save the file as UTF-8");
    assert_fails(
        load(&utf_16(BODY, u16::to_be_bytes)),
        None,
        "no byte-order mark; save it as UTF-8",
    );
    assert_fails(load(b""), None, "is empty");
    assert_fails(load(b"PK\x03\x04\0\0\0"), None, "is binary");
    assert_fails(load(&gzip(BODY.as_bytes())[..20]), None, "broken gzip");
    assert_fails(read("<?xml version='1.0'>\n<allocations/>"), 1, "the XML declaration");
    assert_fails(read("<allocations>\n<queue name='a'>\n</allocations>"), 3, "not well-formed");
    assert_fails(read("<html/>"), 1, "neither <allocations> nor <configuration>");
}

#[test]
fn no_entity_is_read() {
    let other = folder(&[("weight", "3")]);
    let external = format!("SYSTEM '{}'", other.path().join("weight").display());
    for value in ["'3'", &external] {
        let body = "<allocations><queue name='a'><weight>&w;</weight></queue></allocations>";
        assert_fails(
            read(&format!("<!DOCTYPE allocations [<!ENTITY w {value}>]>{body}")),
            1,
            "entities",
        );
    }
}

#[test]
fn a_file_past_a_limit_is_refused() {
    let nested =
        |depth| allocations(&("<queue name='a'>".repeat(depth) + &"</queue>".repeat(depth)));
    assert!(read(&nested(64)).is_ok());
    assert_fails(read(&nested(65)), 2, "at most 64 deep");
    assert_fails(read(&nested(100_000)), 2, "128 deep");
    let flat: String = (0..100_000).map(|at| format!("<pool name='{at}'/>")).collect();
    assert_fails(read(&allocations(&flat)), 2, "at most 100000 queues");
    assert_fails(load(&gzip(&vec![b' '; 1 << 20]).repeat(33)), None, "above the limit of 32 MiB");
}

#[test]
fn a_message_cannot_steer_a_terminal() {
    let loaded = read(&properties("yarn.scheduler.", "a\u{9b}b\nc=1")).unwrap();
    assert!(loaded.warnings().iter().any(|it| it.to_string().contains(r"a\u{9b}b\nc")));
}
