//! The numbers of a text layer. openusd needs no commas between them, so it reads `1-2` as two, and
//! it leaves the rest of a tuple that is too short uninitialised.

use super::text_check::quoted_length;
use crate::base::error::{Error, Result};
use crate::import::numbers::{
    expected, is_integer, is_number, line_at, miscounted, on_line, starts_like_number,
};

/// The form of one value of a numeric type.
#[derive(Clone, Copy)]
struct ValueShape {
    /// The numbers in a tuple; 1 for a scalar.
    length: usize,
    /// Whether it is that many tuples.
    is_matrix: bool,
    is_whole: bool,
}

const SCALAR: ValueShape = ValueShape { length: 1, is_matrix: false, is_whole: false };

impl ValueShape {
    fn of(kind: &[u8]) -> Option<Self> {
        let (name, size) =
            kind.split_at(kind.iter().take_while(|it| it.is_ascii_alphabetic()).count());
        let length = match (name, size) {
            (b"quath" | b"quatf" | b"quatd", []) => 4,
            (b"half" | b"float" | b"double" | b"timecode", []) => 1,
            (b"int" | b"uint" | b"uchar", [] | b"64") => 1,
            (b"half" | b"float" | b"double" | b"int", [digit @ b'2'..=b'4']) => digit - b'0',
            (
                b"point" | b"normal" | b"vector" | b"color" | b"texCoord" | b"matrix" | b"frame",
                [digit @ b'2'..=b'4', b'h' | b'f' | b'd'],
            ) => digit - b'0',
            _ => return None,
        };
        Some(Self {
            length: length.into(),
            is_matrix: matches!(name, b"matrix" | b"frame"),
            is_whole: matches!(name, b"int" | b"uint" | b"uchar"),
        })
    }
}

fn is_numeric_metadata(key: &[u8]) -> bool {
    matches!(
        key,
        b"metersPerUnit"
            | b"timeCodesPerSecond"
            | b"framesPerSecond"
            | b"startTimeCode"
            | b"endTimeCode"
            | b"elementSize"
            | b"offset"
            | b"scale"
    )
}

/// A layer that is cut short is damaged, not mistyped, and is left to openusd.
pub(super) fn check(text: &[u8]) -> Result<()> {
    let mut reader = Reader { text, at: 0, token_end: 0 };
    match reader.layer() {
        Err(error) if reader.at < text.len() => {
            Err(on_line(line_at(text, reader.token_end))(error))
        }
        _ => Ok(()),
    }
}

struct Reader<'a> {
    text: &'a [u8],
    at: usize,
    /// Where the last token that was read ends.
    token_end: usize,
}

impl<'a> Reader<'a> {
    /// The next byte that is not white space or part of a comment.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match &self.text[self.at..] {
                [..=b' ', ..] => self.at += 1,
                rest @ ([b'#', ..] | [b'/', b'*', ..]) => {
                    self.at += quoted_length(rest).min(rest.len())
                }
                rest => return rest.first().copied(),
            }
        }
    }

    fn eat(&mut self, mark: u8) -> bool {
        let found = self.peek() == Some(mark);
        if found {
            self.at += 1;
            self.token_end = self.at;
        }
        found
    }

    fn is_on_same_line(&mut self) -> bool {
        self.peek();
        !self.text[self.token_end..self.at].contains(&b'\n')
    }

    /// A name, a number or a quoted text; empty before punctuation.
    fn word(&mut self) -> &'a [u8] {
        let is_quoted = matches!(self.peek(), Some(b'"' | b'\'' | b'@' | b'<'));
        let rest = &self.text[self.at..];
        let is_name = !starts_like_number(rest);
        let mut length = if is_quoted { quoted_length(rest).min(rest.len()) } else { 0 };
        while !is_quoted && length < rest.len() {
            match rest[length] {
                b':' if is_name && length > 0 => {}
                ..=b' ' | b',' | b';' | b':' | b'=' | b'(' | b')' | b'[' | b']' | b'{' | b'}' => {
                    break;
                }
                b'"' | b'\'' | b'@' | b'<' => break,
                b'/' if rest[length..].starts_with(b"/*") => break,
                b'#' if rest[length - 1] != b'.' => break,
                _ => {}
            }
            length += 1;
        }
        self.at += length;
        if length > 0 {
            self.token_end = self.at;
        }
        &rest[..length]
    }

    fn layer(&mut self) -> Result<()> {
        let mut previous: &[u8] = b"";
        while let Some(next) = self.peek() {
            let is_name = self.is_on_same_line() && !previous.is_empty();
            previous = self.word();
            if previous.is_empty() {
                self.eat(next);
            } else if let Some(shape) = ValueShape::of(previous) {
                self.attribute(shape)?;
                previous = b"";
            } else if !is_name && is_numeric_metadata(previous) && self.eat(b'=') {
                self.assigned(SCALAR)?;
                previous = b"";
            }
        }
        Ok(())
    }

    /// What follows a numeric type: `[] name = value`, or `name.timeSamples = { time: value }`.
    fn attribute(&mut self, shape: ValueShape) -> Result<()> {
        if (self.eat(b'[') && !self.eat(b']')) || !self.is_on_same_line() {
            return Ok(());
        }
        let name = self.word();
        if name.is_empty() || !self.eat(b'=') {
            Ok(())
        } else if name.ends_with(b".timeSamples") && self.eat(b'{') {
            let sample = |reader: &mut Self| {
                reader.item(SCALAR)?;
                if !reader.eat(b':') {
                    return Err(Error::mistyped("a time sample is not of the form `time: value`"));
                }
                reader.value(shape)
            };
            self.list(b'}', sample).map(drop)
        } else if name.starts_with(b"\"") || !name.contains(&b'.') {
            self.assigned(shape)
        } else {
            Ok(())
        }
    }

    /// What follows `=`.
    fn assigned(&mut self, shape: ValueShape) -> Result<()> {
        if !self.is_on_same_line() && self.peek().is_some_and(|next| next.is_ascii_alphabetic()) {
            return Err(expected("a number", b""));
        }
        self.value(shape)?;
        let has_comma = self.eat(b',');
        if self.is_on_same_line() && starts_like_number(&self.text[self.at..]) {
            let advice = if has_comma { "; write a decimal point, not a comma" } else { "" };
            return Err(Error::mistyped(format_args!("a second number follows the value{advice}")));
        }
        Ok(())
    }

    fn value(&mut self, shape: ValueShape) -> Result<()> {
        if self.eat(b'[') {
            self.list(b']', |reader| reader.item(shape)).map(drop)
        } else if self.text[self.at..].starts_with(b"None")
            || self.text[self.at..].starts_with(b"AnimationBlock")
        {
            self.word();
            Ok(())
        } else {
            self.item(shape)
        }
    }

    fn item(&mut self, shape: ValueShape) -> Result<()> {
        if shape.length == 1 {
            return match self.word() {
                word if shape.is_whole && !is_integer(word) => {
                    Err(expected("a whole number", word))
                }
                word if !shape.is_whole && !is_number(word) => Err(expected("a number", word)),
                _ => Ok(()),
            };
        }
        if !self.eat(b'(') {
            return Err(expected("a tuple", self.word()));
        }
        let length = if shape.is_matrix { shape.length } else { 1 };
        let part = ValueShape { length, is_matrix: false, ..shape };
        match self.list(b')', |reader| reader.item(part))? {
            found if found == shape.length => Ok(()),
            found => Err(miscounted("a tuple", shape.length * length, found * length)),
        }
    }

    /// Reads items between commas up to `close`, and counts them.
    fn list(&mut self, close: u8, item: impl Fn(&mut Self) -> Result<()>) -> Result<usize> {
        let mut count = 0;
        while !self.eat(close) {
            item(self)?;
            count += 1;
            let is_parted = self.eat(b',') || self.peek() == Some(close) || self.eat(b';');
            if !is_parted && self.is_on_same_line() {
                return Err(Error::mistyped("a comma is missing between two values"));
            }
        }
        Ok(count)
    }
}
