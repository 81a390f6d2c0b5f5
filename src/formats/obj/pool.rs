//! Rewrites files whose objects all index one list of vertices. The parser would copy the whole
//! list for each object, at a cost of objects times vertices.

use std::fmt::Write;

use super::outline::{split, words};
use crate::base::{budget::Budget, error::Result};

const KINDS: [&str; 3] = ["v", "vt", "vn"];

/// The statements of one of the [`KINDS`].
#[derive(Default)]
struct Pool<'a> {
    /// Each with the last object that it was written for, and its number there.
    lines: Vec<(&'a str, usize, usize)>,
    read_so_far: usize,
    written: usize,
}

impl Pool<'_> {
    /// The new number of the statement `index`, which is appended to `text` if `object` lacks it.
    fn number(&mut self, index: &str, object: usize, text: &mut String) -> Option<usize> {
        let place = match index.parse::<isize>().ok()? {
            back @ ..0 => self.read_so_far.checked_add_signed(back)?,
            number => number.unsigned_abs().checked_sub(1)?,
        };
        let (line, owner, number) = self.lines.get_mut(place)?;
        if std::mem::replace(owner, object) != object {
            text.extend([*line, "\n"]);
            self.written += 1;
            *number = self.written;
        }
        Some(*number)
    }
}

/// The same model, with a copy for each object of the vertices that it uses. `None` for a text with
/// a bad index, or with lines that depend on their neighbours.
pub(super) fn with_vertices_per_object(text: &str, budget: &Budget) -> Result<Option<String>> {
    let kind_of = |keyword: &str| KINDS.iter().position(|&kind| kind == keyword);
    let mut pools: [Pool; 3] = Default::default();
    for line in text.lines() {
        if line.ends_with('\\') || line.starts_with("#MRGB") {
            return Ok(None);
        }
        if let Some(kind) = kind_of(split(line).0) {
            budget.afford(pools[kind].lines.len(), 3 * 2 * size_of::<(&str, usize, usize)>())?;
            pools[kind].lines.push((line, 0, 0));
        }
    }
    let mut output = String::with_capacity(text.len());
    let mut face = String::new();
    let mut object = 1;
    let mut has_objects = false;
    for line in text.lines() {
        let (keyword, rest) = split(line);
        has_objects |= keyword == "o";
        object += usize::from(keyword == "o" || (keyword == "g" && !has_objects));
        if let Some(kind) = kind_of(keyword) {
            pools[kind].read_so_far += 1;
        } else if matches!(keyword, "f" | "l" | "p") {
            face.clear();
            for corner in words(rest) {
                let parts = corner.split('/').zip(&mut pools).zip([' ', '/', '/']);
                for ((index, pool), before) in parts {
                    face.push(before);
                    match pool.number(index, object, &mut output) {
                        Some(number) => write!(face, "{number}").expect("a string takes any text"),
                        None if index.is_empty() => {}
                        None => return Ok(None),
                    }
                }
                budget.afford(output.len(), 2)?;
            }
            output.extend([keyword, &face, "\n"]);
        } else {
            output.extend([line, "\n"]);
        }
    }
    Ok(Some(output))
}
