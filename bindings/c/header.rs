//! Prints `include/allotter.h`: `cargo run -p allotter-c --features header`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let here = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let builder = cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file(here.join("cbindgen.toml"))?);
    let builder =
        builder.with_src(here.join("src/lib.rs")).with_src(here.join("../host/src/events.rs"));
    builder.generate()?.write(std::io::stdout());
    Ok(())
}
