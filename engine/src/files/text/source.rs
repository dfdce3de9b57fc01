//! Turns a file into text.

use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use flate2::read::MultiGzDecoder;

use crate::files::WarningKind::YarnRefuses;
use crate::files::messages::quoted;
use crate::files::{Notes, Place, Result};

const MAX_MEBIBYTES: usize = 32;
const GZIP: [u8; 2] = [0x1f, 0x8b];

pub(crate) struct Source {
    pub(crate) place: Place,
    /// Where the files that it names are. Text that a host gave has none.
    pub(crate) folder: Option<PathBuf>,
    /// Every line ends in `\n`.
    pub(crate) text: String,
    /// Whether bytes that are not of its encoding became U+FFFD.
    pub(super) is_lossy: bool,
}

impl Source {
    pub(crate) fn read(path: &Path, notes: &Notes) -> Result<Self> {
        let place = Place::in_file(path);
        let mut bytes = read_bounded(File::open(path).map_err(|it| place.error(it))?, &place)?;
        if bytes.starts_with(&GZIP) {
            bytes = read_bounded(MultiGzDecoder::new(&bytes[..]), &place)?;
        }
        Ok(Self { folder: path.parent().map(Into::into), ..Self::of_bytes(path, &bytes, notes)? })
    }

    pub(crate) fn of_bytes(name: &Path, bytes: &[u8], notes: &Notes) -> Result<Self> {
        let encoding = encoding_of(bytes, &Place::in_file(name), notes)?;
        let (text, _, is_lossy) = encoding.decode(bytes);
        let source = Self { is_lossy, ..Self::of_text(name, &text)? };
        if let Some(at) = source.text.find(char::REPLACEMENT_CHARACTER).filter(|_| is_lossy) {
            let cause = format!("the text is not {}; save it as UTF-8", encoding.name());
            if !source.text.trim_start().starts_with('<') {
                return Err(source.place_at(at).error(cause));
            }
            notes.warn(&source.place_at(at), YarnRefuses, cause);
        }
        Ok(source)
    }

    pub(crate) fn of_text(name: &Path, text: &str) -> Result<Self> {
        let place = Place::in_file(name);
        check_size(text.len(), &place)?;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        if text.contains('\0') {
            return Err(place.error("is not text, nor text that is compressed with gzip"));
        }
        if text.trim().is_empty() {
            return Err(place.error("is empty"));
        }
        Ok(Self { place, folder: None, text, is_lossy: false })
    }

    pub(crate) fn place_at(&self, offset: usize) -> Place {
        let before = self.text.bytes().take(offset);
        self.place.at(1 + before.filter(|&byte| byte == b'\n').count() as u64)
    }
}

fn read_bounded(reader: impl Read, place: &Place) -> Result<Vec<u8>> {
    let (mut reader, mut bytes) = (reader.take((MAX_MEBIBYTES as u64) << 20 | 1), Vec::new());
    reader.read_to_end(&mut bytes).map_err(|it| place.error(format!("cannot be read: {it}")))?;
    check_size(bytes.len(), place).map(|()| bytes)
}

fn check_size(bytes: usize, place: &Place) -> Result<()> {
    if bytes > MAX_MEBIBYTES << 20 {
        return Err(place.error(format!("is above the limit of {MAX_MEBIBYTES} MiB")));
    }
    Ok(())
}

/// As XML has it: what the first bytes show, else what the declaration says, else UTF-8.
fn encoding_of(bytes: &[u8], place: &Place, notes: &Notes) -> Result<&'static Encoding> {
    let shown = Encoding::for_bom(bytes).map(|(encoding, _)| encoding).or(match bytes {
        [1..=255, 0, 1..=255, 0, ..] => Some(UTF_16LE),
        [0, 1..=255, 0, 1..=255, ..] => Some(UTF_16BE),
        _ => None,
    });
    let head = shown.unwrap_or(UTF_8).decode(&bytes[..bytes.len().min(512)]).0;
    let Some(label) = declared_label(&head) else { return Ok(shown.unwrap_or(UTF_8)) };
    let declared = Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or_else(|| place.at(1).error(format!("the encoding {} is unknown", quoted(label))))?;
    let is_wide = |encoding| encoding == UTF_16LE || encoding == UTF_16BE;
    let actual = shown.unwrap_or(if is_wide(declared) { UTF_8 } else { declared });
    if is_wide(actual) != is_wide(declared) {
        let message = format!("the file declares {label} and is in {}", actual.name());
        notes.warn(&place.at(1), YarnRefuses, message);
    }
    Ok(actual)
}

fn declared_label(head: &str) -> Option<&str> {
    let (declaration, _) = head.trim_start().strip_prefix("<?xml")?.split_once('>')?;
    declaration.split_once("encoding")?.1.split(['"', '\'']).nth(1)
}

/// The file that a configuration in `folder` names, plain or with `.gz`. A path that leaves the
/// folder is looked up in it by its last part, so that a copy of a folder reads only itself.
pub(crate) fn find_in(folder: &Path, name: &str) -> Option<PathBuf> {
    let named = Path::new(name);
    let stays = named.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir));
    let plain = folder.join(if stays { named.as_os_str() } else { named.file_name()? });
    let mut packed = plain.clone().into_os_string();
    packed.push(".gz");
    [plain, packed.into()].into_iter().find(|path| path.is_file())
}
