//! What counts as a number in the text formats, and the errors for what does not.

use glam::{DQuat, DVec4};

use crate::base::error::Error;

/// Whether `word` is a decimal number, or a way that C libraries print infinity or NaN.
pub(crate) fn is_number(word: &[u8]) -> bool {
    let word = unsigned(word);
    let whole = digits(word);
    let (fraction, rest) = match &word[whole..] {
        [b'.', rest @ ..] => (digits(rest), &rest[digits(rest)..]),
        rest => (0, rest),
    };
    match rest {
        [] => whole + fraction > 0,
        [b'e' | b'E', exponent @ ..] => whole + fraction > 0 && is_integer(exponent),
        _ => is_not_finite(word),
    }
}

/// Whether `word` is digits, with or without a sign.
pub(crate) fn is_integer(word: &[u8]) -> bool {
    let word = unsigned(word);
    !word.is_empty() && digits(word) == word.len()
}

/// What follows the number that `text` starts with, if that has the usual form: `-12`, or with
/// `fractions` also `-12.5`. Nearly all of a mesh's text is such numbers, and needs no other check.
#[inline]
pub(crate) fn after_plain_number(text: &[u8], fractions: bool) -> Option<&[u8]> {
    let text = unsigned(text);
    let whole = digits(text);
    match &text[whole..] {
        _ if whole == 0 => None,
        [b'.', rest @ ..] if fractions => Some(&rest[digits(rest)..]),
        rest => Some(rest),
    }
}

/// Whether `word` starts as only a number would.
pub(crate) fn starts_like_number(word: &[u8]) -> bool {
    matches!(word, [b'0'..=b'9' | b'-' | b'+' | b'.', ..])
}

fn unsigned(word: &[u8]) -> &[u8] {
    if let [b'-' | b'+', rest @ ..] = word { rest } else { word }
}

#[inline]
fn digits(text: &[u8]) -> usize {
    let mut count = 0;
    // Eight bytes at a time: a digit becomes 0 to 9, and adding 0x76 sets the top bit of any other.
    while let Some(bytes) = text[count..].first_chunk() {
        let values = u64::from_le_bytes(*bytes) ^ 0x3030_3030_3030_3030;
        let others = (values.wrapping_add(0x7676_7676_7676_7676) | values) & 0x8080_8080_8080_8080;
        if others != 0 {
            return count + others.trailing_zeros() as usize / 8;
        }
        count += 8;
    }
    while count < text.len() && text[count].is_ascii_digit() {
        count += 1;
    }
    count
}

fn is_not_finite(word: &[u8]) -> bool {
    match &*word.to_ascii_lowercase() {
        b"inf" | b"infinity" | b"nan" | [b'n', b'a', b'n', b'(', .., b')'] => true,
        // Microsoft's forms, which are padded with zeros: `1.#INF00`.
        [b'1', b'.', b'#', rest @ ..] => ["inf", "ind", "nan", "qnan", "snan"]
            .iter()
            .filter_map(|name| rest.strip_prefix(name.as_bytes()))
            .any(|padding| digits(padding) == padding.len()),
        _ => false,
    }
}

/// The line that the byte at `offset` is in, counted from 1.
pub(crate) fn line_at(text: &[u8], offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &text[..offset]).count()
}

/// The error for `word` where `wanted`, such as "a number", is due. It lacks the line.
pub(crate) fn expected(wanted: &str, word: &[u8]) -> Error {
    match word {
        [] => Error::mistyped(format_args!("{wanted} is missing")),
        _ => Error::mistyped(format_args!("{:.32} is not {wanted}", String::from_utf8_lossy(word))),
    }
}

/// The error for a value with too many or too few numbers. It lacks the line.
pub(crate) fn miscounted(name: &str, wanted: impl std::fmt::Display, found: usize) -> Error {
    Error::mistyped(format_args!("{name:.32} has {found} numbers, and needs {wanted}"))
}

pub(crate) fn on_line(line: usize) -> impl FnOnce(Error) -> Error {
    move |error| error.context(format_args!("line {line}"))
}

/// Files round their quaternions, and some write zeros for no rotation.
pub(crate) fn unit_rotation(xyzw: [f64; 4]) -> DQuat {
    DVec4::from(xyzw).try_normalize().map_or(DQuat::IDENTITY, DQuat::from_vec4)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_end_at_any_other_byte_in_any_place() {
        for (place, byte) in (0..20).flat_map(|place| (0..=255).map(move |byte| (place, byte))) {
            let mut text = *b"01234567899876543210";
            text[place] = byte;
            assert_eq!(digits(&text), if byte.is_ascii_digit() { 20 } else { place });
        }
    }

    #[test]
    fn what_tools_write_is_a_number_and_slips_are_not() {
        for word in "1 -1. +.5 1e+05 1.5E-3 inf -Infinity NaN -nan(ind) -1.#IND 1.#INF00".split(' ')
        {
            assert!(is_number(word.as_bytes()), "{word}");
        }
        for word in " - . 1.5m 1,5 1..5 1.O --1 1e 1e+ e5 1-2 1.#X info 0x10".split(' ') {
            assert!(!is_number(word.as_bytes()), "{word}");
        }
    }
}
