//! Turns a file into text.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Problem;

/// Room for millions of jobs.
const MAX_MEBIBYTES: u64 = 256;

/// Reads UTF-8, or what a byte-order mark declares. Every line then ends in `\n`.
pub(super) fn read(path: &Path) -> Result<String, Problem> {
    let problem = |error| Problem::in_file(path, error);
    let file = File::open(path).map_err(problem)?;
    let decoder = DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
    let mut bytes = Vec::new();
    decoder.take((MAX_MEBIBYTES << 20) + 1).read_to_end(&mut bytes).map_err(problem)?;

    if bytes.len() as u64 > MAX_MEBIBYTES << 20 {
        return Err(Problem::in_file(path, format!("is above the limit of {MAX_MEBIBYTES} MiB")));
    }
    if bytes.contains(&0) {
        let cause =
            "is compressed, binary, or UTF-16 with no byte-order mark; save it as UTF-8 text";
        return Err(Problem::in_file(path, cause));
    }
    Ok(String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n"))
}
