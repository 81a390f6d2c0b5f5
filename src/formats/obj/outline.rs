//! A first pass over an OBJ file, for what the parser does not report: all its libraries, the
//! numbers of its smoothing groups, the statements that are skipped, and the line where it is
//! broken.

use std::{borrow::Cow, collections::BTreeSet};

use crate::base::{
    error::{Error, Result},
    hash::FastMap,
};

#[derive(Default)]
pub(super) struct Outline<'a> {
    /// What follows each `mtllib`.
    pub libraries: Vec<&'a str>,
    /// One for each `f`; 0 where smoothing is off.
    pub smoothing_groups: Vec<u32>,
    skipped: BTreeSet<&'a str>,
    vertices: usize,
    /// The objects and groups that begin with no new vertices.
    objects_reusing_vertices: usize,
    has_elements: bool,
    /// Whether some statements omit an argument that the parser needs, such as a `vt` with no V.
    has_short_statements: bool,
}

/// The first word of a line, and the rest.
pub(super) fn split(line: &str) -> (&str, &str) {
    let line = line.trim_ascii();
    let end = line.bytes().position(|byte| byte <= b' ').unwrap_or(line.len());
    // All that ends a word is skipped, or a control character would stop a loop over the words.
    (&line[..end], line[end..].trim_start_matches(|it| it <= ' '))
}

/// Each statement's line number, keyword and first line of arguments.
fn statements(text: &str) -> impl Iterator<Item = (usize, &str, &str)> {
    let mut continued = false;
    text.lines().enumerate().filter_map(move |(index, line)| {
        let is_rest = std::mem::replace(&mut continued, line.ends_with('\\'));
        let (keyword, rest) = split(line);
        (!is_rest && !keyword.is_empty() && !keyword.starts_with('#')).then_some((
            index + 1,
            keyword,
            rest,
        ))
    })
}

pub(super) fn words(arguments: &str) -> impl Iterator<Item = &str> + Clone {
    arguments.split_ascii_whitespace().take_while(|word| !word.starts_with(['#', '\\']))
}

fn is_short_statement(keyword: &str, rest: &str) -> bool {
    match keyword {
        "vt" => !rest.is_empty() && !rest.bytes().any(|byte| byte <= b' '),
        "mtllib" => rest.is_empty(),
        _ => false,
    }
}

pub(super) fn starts_like_obj(head: &str) -> bool {
    let is_head = |keyword| matches!(keyword, "mtllib" | "usemtl" | "o" | "g" | "s");
    let head = head.to_ascii_lowercase().replace(',', ".");
    let first = statements(head.trim_start_matches('\u{feff}')).find(|it| !is_head(it.1));
    first.is_some_and(|(_, keyword, rest)| {
        keyword == "v" && words(rest).filter(|word| word.parse::<f64>().is_ok()).count() >= 3
    })
}

impl<'a> Outline<'a> {
    pub fn of(text: &'a str) -> Result<Self> {
        let mut outline = Self::default();
        let mut group = 0;
        let mut groups = FastMap::default();
        // Whether an object or group has no face yet, and how many vertices the last one had seen.
        let mut is_new = false;
        let mut seen = 0;
        for (_, keyword, rest) in statements(text) {
            if matches!(keyword, "f" | "l" | "p") && std::mem::take(&mut is_new) {
                outline.objects_reusing_vertices += usize::from(seen == outline.vertices);
                seen = outline.vertices;
            }
            outline.has_short_statements |= is_short_statement(keyword, rest);
            match keyword {
                "v" => outline.vertices += 1,
                "o" | "g" => is_new = true,
                "vt" | "vn" | "usemtl" => {}
                "f" => outline.smoothing_groups.push(group),
                "l" | "p" => outline.has_elements = true,
                "s" => {
                    let fresh = groups.len() as u32 + 1;
                    let name = words(rest).next().filter(|name| !matches!(*name, "off" | "0"));
                    group = name.map_or(0, |name| *groups.entry(name).or_insert(fresh));
                }
                "mtllib" => outline.libraries.push(rest),
                _ if outline.skipped.len() < 16 => drop(outline.skipped.insert(keyword)),
                _ => {}
            }
        }
        outline.has_elements |= !outline.smoothing_groups.is_empty();
        if outline.vertices == 0 && (text.trim().is_empty() || !outline.skipped.is_empty()) {
            return Err(Error::malformed("not an OBJ file: it has no vertices"));
        }
        Ok(outline)
    }

    pub fn warnings(&self) -> Vec<String> {
        let skipped =
            self.skipped.iter().map(|keyword| format!("`{keyword:.32}` lines are left out"));
        skipped.collect()
    }

    /// Whether so many objects share so many vertices that each should get its own copy.
    pub fn has_large_pool(&self) -> bool {
        self.objects_reusing_vertices >= 16
            && self.objects_reusing_vertices.saturating_mul(self.vertices) > 1 << 20
    }

    /// An upper bound on the bytes that [`completed`](Self::completed) allocates.
    pub fn completed_bytes(&self, text: &str) -> usize {
        let points = if self.has_elements { 0 } else { self.vertices };
        if self.has_short_statements || points > 0 { 2 * text.len() + 12 * points } else { 0 }
    }

    /// The text as the parser needs it: texture coordinates have a V, and vertices that nothing
    /// joins are points.
    pub fn completed(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        if self.has_short_statements {
            let lines = text.lines().flat_map(|line| {
                let (keyword, rest) = split(line);
                [line, if is_short_statement(keyword, rest) { " 0\n" } else { "\n" }]
            });
            text = lines.collect::<String>().into();
        }
        if !self.has_elements && self.vertices > 0 {
            text.to_mut().extend((1..=self.vertices).map(|vertex| format!("\np {vertex}")));
        }
        text
    }
}

/// One `mtllib` line may name several files, and their names may hold spaces.
pub(super) fn library_names(line: &str) -> Vec<&str> {
    let line = line.split(" #").next().unwrap_or(line);
    let lower = line.to_ascii_lowercase();
    let ends = lower.match_indices(".mtl").map(|(at, _)| at + 4);
    let ends = ends.filter(|&end| line[end..].starts_with([' ', '\t', '"']));
    let mut start = 0;
    let names = ends.chain([line.len()]).map(|end| &line[std::mem::replace(&mut start, end)..end]);
    names.map(|name| name.trim_matches([' ', '\t', '"'])).filter(|name| !name.is_empty()).collect()
}

/// The text, with no face referring to a texture coordinate or a normal that is not there.
pub(super) fn without_dangling_references(text: &str) -> String {
    let counts = ["vt", "vn"].map(|kind| statements(text).filter(|it| it.1 == kind).count() as u64);
    let mut kept = String::with_capacity(text.len());
    for line in text.lines() {
        let ("f", corners) = split(line) else {
            kept.extend([line, "\n"]);
            continue;
        };
        kept.push('f');
        for mut indices in corners.split_ascii_whitespace().map(|corner| corner.split('/')) {
            kept.extend([" ", indices.next().unwrap_or_default()]);
            for (index, count) in indices.zip(counts) {
                let exists = index.parse().is_ok_and(|index: i64| index.unsigned_abs() <= count);
                kept.extend(["/", if exists { index } else { "" }]);
            }
        }
        kept.push('\n');
    }
    kept
}

/// The first statement that is not valid, as an error.
pub(super) fn first_error(text: &str) -> Option<Error> {
    let all = statements(text).filter(|(_, keyword, _)| *keyword == "v").count() as i64;
    let mut so_far = 0;
    statements(text).find_map(|(line, keyword, rest)| {
        so_far += i64::from(keyword == "v");
        let cause = match keyword {
            "v" | "vn" | "vt" => {
                let needed = if keyword == "vt" { 1 } else { 3 };
                if words(rest).count() >= needed || rest.ends_with('\\') {
                    return None;
                }
                format!("`{keyword}` needs {needed} numbers")
            }
            "f" | "l" | "p" => {
                let mut indices = words(rest).map(|word| word.split('/').next().unwrap_or(word));
                let valid = |index: i64| index != 0 && (-so_far..=all).contains(&index);
                let bad = indices.find(|index| !index.parse().is_ok_and(valid))?;
                format!("vertex index {bad:.32} is out of range (there are {all})")
            }
            _ => return None,
        };
        Some(Error::mistyped(format_args!("line {line}: {cause}")))
    })
}
