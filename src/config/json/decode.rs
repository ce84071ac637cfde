//! From the bytes that an editor saved to text.

use super::limits::{MAX_BYTES, SIZE_LIMIT};
use crate::config::findings::{Findings, Place};

/// Stands for bytes that are not valid in the file's encoding. They are harmless in a comment, so
/// the parser decides. A NUL in the file ends the text, so this cannot be mistaken for one.
pub(super) const UNDECODABLE: char = '\0';

pub(in crate::config) fn decode(bytes: &[u8], findings: &mut Findings) -> Option<String> {
    let start = Place::at(0);
    if bytes.len() > MAX_BYTES {
        findings.refuse(
            &Place::default(),
            format_args!("the file is larger than {SIZE_LIMIT}"),
        );
        return None;
    }
    let (text, ends_at_nul) = match bytes {
        [0xEF, 0xBB, 0xBF, rest @ ..] => {
            findings.repaired(&start, "removed a byte-order mark");
            from_utf8(rest)
        }
        [0xFF, 0xFE, rest @ ..] => from_utf16(rest, u16::from_le_bytes, findings),
        [0xFE, 0xFF, rest @ ..] => from_utf16(rest, u16::from_be_bytes, findings),
        // JSON starts with an ASCII character, which shows the byte order.
        [1..=0x7F, 0, ..] => from_utf16(bytes, u16::from_le_bytes, findings),
        [0, 1..=0x7F, ..] => from_utf16(bytes, u16::from_be_bytes, findings),
        _ => from_utf8(bytes),
    };
    if ends_at_nul {
        if text.trim().chars().nth(1).is_none() {
            findings.refuse(
                &start,
                "the file is not text in UTF-8 or UTF-16; save it as UTF-8",
            );
            return None;
        }
        findings.repaired(
            &Place::at(text.len()),
            "ignored a NUL and all that follows it, as the runtime does",
        );
    }
    Some(text)
}

/// The text up to the first NUL, and whether there was one.
fn from_utf8(bytes: &[u8]) -> (String, bool) {
    let before_nul = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    let mut text = String::with_capacity(before_nul.len());
    for chunk in before_nul.utf8_chunks() {
        text.push_str(chunk.valid());
        if !chunk.invalid().is_empty() {
            text.push(UNDECODABLE);
        }
    }
    (text, before_nul.len() < bytes.len())
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16, findings: &mut Findings) -> (String, bool) {
    findings.repaired(&Place::at(0), "converted UTF-16 to UTF-8");
    let (pairs, odd_byte) = bytes.as_chunks();
    let units = pairs
        .iter()
        .copied()
        .map(unit)
        .take_while(|&unit| unit != 0);
    let mut text: String = char::decode_utf16(units)
        .map(|c| c.unwrap_or(UNDECODABLE))
        .collect();
    let ends_at_nul = pairs.contains(&[0, 0]);
    if !ends_at_nul && !odd_byte.is_empty() {
        text.push(UNDECODABLE);
    }
    (text, ends_at_nul)
}
