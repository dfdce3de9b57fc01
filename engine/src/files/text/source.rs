//! Turns a file into text.

use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use encoding_rs::UTF_8;
use flate2::read::MultiGzDecoder;

use crate::files::WarningKind::YarnRefuses;
use crate::files::{Notes, Place, Result};

const MAX_MEBIBYTES: usize = 32;
const NOT_TEXT: &str = "the text is not UTF-8; save it as UTF-8, which Excel calls CSV UTF-8";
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
        let source = match notes.text_in_place_of(path) {
            Some(text) => Self::of_text(path, text),
            None => Self::of_bytes(path, &unpack(path, MAX_MEBIBYTES)?, notes),
        };
        Ok(Self { folder: path.parent().map(Into::into), ..source? })
    }

    /// XML may have stray bytes in its comments, as an old file often does.
    pub(crate) fn of_bytes(name: &Path, bytes: &[u8], notes: &Notes) -> Result<Self> {
        let (text, stray) = decode(bytes, name)?;
        let source = Self { is_lossy: stray.is_some(), ..Self::of_text(name, &text)? };
        match stray {
            Some(place) if !text.trim_start().starts_with('<') => return Err(place.error(NOT_TEXT)),
            // YARN reads a comment in any encoding that the file declares.
            Some(_) if declared_encoding(&text).is_some_and(|it| it != "UTF-8") => {}
            Some(place) => notes.warn(&place, YarnRefuses, NOT_TEXT),
            None if bytes.contains(&0)
                && declared_encoding(&text).is_some_and(|it| it == "UTF-8") =>
            {
                notes.warn(
                    &source.place.at(1),
                    YarnRefuses,
                    "the file is UTF-16, and declares UTF-8",
                );
            }
            None => {}
        }
        Ok(source)
    }

    pub(crate) fn of_text(name: &Path, text: &str) -> Result<Self> {
        let place = Place::in_file(name);
        check_size(text.len(), MAX_MEBIBYTES, &place)?;
        let text = with_line_feeds(text.trim_start_matches('\u{feff}').into());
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

/// Reads a file of text, plain or gzip, of up to `most_mib` MiB. It is UTF-8, or UTF-16 with a byte-order mark.
/// Each line of the result ends in `\n`, and the lines of a saved HTTP head are blank.
pub fn read_text(path: impl AsRef<Path>, most_mib: usize) -> Result<String> {
    match decode(&unpack(path.as_ref(), most_mib)?, path.as_ref())? {
        (_, Some(stray)) => Err(stray.error(NOT_TEXT)),
        (text, None) => Ok(text),
    }
}

/// Also gives the place of the first byte that is not of the encoding.
fn decode(bytes: &[u8], name: &Path) -> Result<(String, Option<Place>)> {
    let (text, _, is_lossy) = UTF_8.decode(bytes);
    let (mut text, place) = (with_line_feeds(text.into_owned()), Place::in_file(name));
    blank_out_http_head(&mut text);
    if text.contains('\0') {
        return Err(place.error(
            "is binary, or UTF-16 with no byte-order mark; save it as UTF-8 text, such as CSV",
        ));
    }
    let stray = is_lossy
        .then(|| text.lines().position(|it| it.contains(char::REPLACEMENT_CHARACTER)))
        .flatten();
    Ok((text, stray.map(|line| place.at(line as u64 + 1))))
}

/// In upper case.
fn declared_encoding(xml: &str) -> Option<String> {
    let declaration = xml.trim_start().strip_prefix("<?xml")?.split("?>").next()?;
    Some(declaration.split_once("encoding")?.1.split(['"', '\'']).nth(1)?.to_uppercase())
}

/// `curl -i` saves it above the reply. The lines keep their numbers.
fn blank_out_http_head(text: &mut String) {
    while let Some(end) = Some(text.trim_start())
        .filter(|rest| rest.starts_with("HTTP/"))
        .and_then(|rest| Some(text.len() - rest.len() + rest.find("\n\n")?))
    {
        text.replace_range(..end, &"\n".repeat(text[..end].matches('\n').count()));
    }
}

fn with_line_feeds(text: String) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}

fn unpack(path: &Path, most_mib: usize) -> Result<Vec<u8>> {
    let place = Place::in_file(path);
    let read = |reader: &mut dyn Read, fault: &str| {
        let mut bytes = Vec::new();
        reader
            .take((most_mib as u64) << 20 | 1)
            .read_to_end(&mut bytes)
            .map_err(|it| place.error(format!("{fault}: {it}")))?;
        check_size(bytes.len(), most_mib, &place).map(|()| bytes)
    };
    let mut file = File::open(path).map_err(|it| place.error(it))?;
    check_size(file.metadata().map_or(0, |it| it.len() as usize), most_mib, &place)?;
    let bytes = read(&mut file, "cannot be read")?;
    if bytes.starts_with(&GZIP) {
        read(&mut MultiGzDecoder::new(&bytes[..]), "is a broken gzip file")
    } else {
        Ok(bytes)
    }
}

fn check_size(bytes: usize, most_mib: usize, place: &Place) -> Result<()> {
    if bytes > most_mib << 20 {
        return Err(place.error(format!("is above the limit of {most_mib} MiB")));
    }
    Ok(())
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
