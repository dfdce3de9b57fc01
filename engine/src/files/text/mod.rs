//! From bytes to text, to XML elements, to Hadoop's properties and to single values.

mod element;
mod exports;
mod properties;
mod references;
mod source;
mod units;
mod value;

pub(super) use element::Element;
pub(super) use exports::read_export;
pub(super) use properties::Properties;
pub use source::read_text;
pub(super) use source::{Source, find_in};
pub(super) use units::{in_unit, split_number};
pub(super) use value::Value;
