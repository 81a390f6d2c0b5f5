//! The text syntax of `.tscn`, `.tres` and `.import` files: headed sections of assignments.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{
    document::{
        Document, External, Fields, MAX_DEPTH, NodeEntry, Parent, Properties, Resource,
        VALUE_BYTES, Value, script_keys,
    },
    numbers, older_version,
    project::parse_uid,
};
use crate::base::{
    budget::Budget,
    error::{Error, Result},
    hash::FastMap,
    path::AssetPath,
};
use crate::import::numbers::expected;

pub(super) fn parse(text: &str, path: AssetPath, budget: &Budget) -> Result<Document> {
    let mut parser = Parser::new(text, budget);
    parser.document(path).map_err(|error| parser.locate(error))
}

/// The assignments of all the sections of a settings file.
pub(super) fn parse_settings(text: &str, budget: &Budget) -> Result<Properties> {
    let mut parser = Parser::new(text, budget);
    let mut all = Properties::default();
    while parser.peek().is_some() {
        let section = parser.heading().and_then(|_| parser.assignments());
        all.extend(section.map_err(|error| parser.locate(error))?);
    }
    Ok(all)
}

/// The attributes of the first heading.
pub(super) fn parse_heading(text: &str, budget: &Budget) -> Result<Properties> {
    Ok(Parser::new(text, budget).heading()?.1)
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    budget: &'a Budget,
    /// The index of each id that is declared so far.
    externals: FastMap<Arc<str>, usize>,
    internals: FastMap<Arc<str>, usize>,
}

/// Reads a resource's id. Ids are text, or numbers in files that were converted from Godot 3.
fn id(value: Option<&Value>) -> Arc<str> {
    match value {
        Some(Value::Int(number)) => number.to_string().into(),
        other => other.and_then(Value::as_text).cloned().unwrap_or_default(),
    }
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, budget: &'a Budget) -> Self {
        Self {
            text,
            rest: text,
            budget,
            externals: FastMap::default(),
            internals: FastMap::default(),
        }
    }

    fn locate(&self, error: Error) -> Error {
        let line = 1 + self.text[..self.text.len() - self.rest.len()].matches('\n').count();
        error.context(format_args!("line {line}"))
    }

    fn document(&mut self, path: AssetPath) -> Result<Document> {
        let foreign = || Error::malformed("not a Godot scene or resource");
        let (kind, file) = self.heading().map_err(|error| {
            if error.is_mistyped() && self.text.trim_start().starts_with("[gd_") {
                error
            } else {
                foreign()
            }
        })?;
        match (kind, file.int("format", 3)) {
            ("gd_scene", ..3) | ("gd_resource", ..2) => return Err(older_version()),
            ("gd_scene", 3 | 4) | ("gd_resource", 2..=4) => {}
            ("gd_scene" | "gd_resource", format) => {
                return Err(Error::unsupported(format_args!("text format {format}")));
            }
            _ => return Err(foreign()),
        }
        let mut document = Document::new(path);
        let mut has_main = false;
        while self.peek().is_some() {
            let (tag, heading) = self.heading()?;
            let assignments = self.assignments()?;
            let script_keys = script_keys(&assignments);
            let properties = Properties::from_iter(assignments);
            let text = |key| heading.get(key).and_then(Value::as_text).cloned();
            match tag {
                "ext_resource" => {
                    self.externals.insert(id(heading.get("id")), document.externals.len());
                    let uid = heading.text("uid").and_then(parse_uid);
                    document
                        .externals
                        .push(External { path: text("path").unwrap_or_default(), uid });
                }
                "sub_resource" | "resource" => {
                    has_main = tag == "resource";
                    self.internals.insert(id(heading.get("id")), document.resources.len());
                    let class = if has_main { &file } else { &heading }.text("type");
                    document.resources.push(Resource::new(class.unwrap_or_default(), properties));
                }
                "node" => document.nodes.push(NodeEntry {
                    name: text("name").unwrap_or_default(),
                    class: text("type")
                        .or(text("instance_placeholder").map(|_| "InstancePlaceholder".into())),
                    parent: text("parent").map_or(Parent::None, Parent::Path),
                    instance: heading.get("instance").cloned(),
                    properties,
                    script_keys,
                    groups: heading
                        .list("groups")
                        .iter()
                        .filter_map(Value::as_text)
                        .cloned()
                        .collect(),
                }),
                "connection" | "editable" => {}
                _ => return Err(Error::malformed(format_args!("unknown section [{tag}]"))),
            }
        }
        match kind {
            "gd_scene" if document.nodes.is_empty() => {
                Err(Error::malformed("the scene has no nodes"))
            }
            "gd_resource" if !has_main => Err(Error::malformed("there is no [resource] section")),
            _ => Ok(document),
        }
    }

    /// The next byte that is not white space or part of a comment.
    fn peek(&mut self) -> Option<u8> {
        loop {
            self.rest = self.rest.trim_ascii_start();
            match self.rest.strip_prefix(';') {
                Some(comment) => self.rest = comment.split_once(['\n', '\r']).unwrap_or_default().1,
                None => return self.rest.bytes().next(),
            }
        }
    }

    fn next_byte(&self) -> Option<u8> {
        self.rest.trim_ascii_start().bytes().next()
    }

    /// The start of what is left of this line, up to a comment.
    fn rest_of_line(&self) -> &'a str {
        let rest = self.rest.trim_start_matches([' ', '\t']);
        let start = &rest[..rest.floor_char_boundary(256)];
        start.split(['\n', '\r', ';']).next().unwrap_or_default()
    }

    fn eat(&mut self, mark: u8) -> bool {
        let found = self.peek() == Some(mark);
        self.rest = &self.rest[usize::from(found)..];
        found
    }

    fn unexpected(&self, wanted: &str) -> Error {
        let before = self.text[..self.text.len() - self.rest.len()].trim_end();
        match self.rest.chars().next() {
            Some(found) if before.ends_with(|last: char| last.is_ascii_digit()) => {
                Error::mistyped(format_args!("expected {wanted}, found {found:?}"))
            }
            Some(found) => Error::malformed(format_args!("expected {wanted}, found {found:?}")),
            None => Error::malformed(format_args!("expected {wanted}, but the file is cut short")),
        }
    }

    fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark) {
            Ok(())
        } else {
            Err(self.unexpected(&format!("{:?}", char::from(mark))))
        }
    }

    /// What comes before the first byte that `ends` it, which must not be inside a character.
    fn until(&mut self, ends: impl Fn(u8) -> bool) -> &'a str {
        let length = self.rest.bytes().position(ends).unwrap_or(self.rest.len());
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    /// A name or a number.
    fn word(&mut self) -> &'a str {
        self.peek();
        self.until(|byte| !(byte.is_ascii_alphanumeric() || b"_+-.".contains(&byte)))
    }

    fn heading(&mut self) -> Result<(&'a str, Properties)> {
        self.expect(b'[')?;
        self.budget.spend(2, size_of::<NodeEntry>())?;
        let tag = self.word();
        let mut attributes = Properties::default();
        while !self.eat(b']') {
            let key = self.word();
            self.expect(b'=')?;
            attributes.insert(key.into(), self.value(0)?);
        }
        Ok((tag, attributes))
    }

    fn assignments(&mut self) -> Result<Vec<(Arc<str>, Value)>> {
        let mut properties = Vec::new();
        while let Some(next) = self.peek().filter(|&next| next != b'[') {
            let key = match next {
                b'"' => self.string()?,
                _ => self.until(|byte| matches!(byte, b'=' | b'\n')).trim_end().into(),
            };
            if self.rest.starts_with('\n') {
                return Err(Error::malformed("expected `name = value`"));
            }
            self.expect(b'=')?;
            if self.rest_of_line().is_empty() && !matches!(self.next_byte(), Some(b'{' | b'"')) {
                return Err(expected("a value", b""));
            }
            let value = self.value(0)?;
            let rest = if value.number().is_some() { self.rest_of_line() } else { "" };
            if rest.starts_with(|first: char| first != '[' && !first.is_alphabetic())
                || !(rest.is_empty() || rest.contains(['=', '[']))
            {
                return Err(Error::mistyped(format_args!(
                    "{rest:.32} follows the number of {key:.64}"
                )));
            }
            properties.push((key, value));
        }
        Ok(properties)
    }

    fn string(&mut self) -> Result<Arc<str>> {
        self.expect(b'"')?;
        let mut text = String::new();
        loop {
            let mut lines = self.until(|byte| matches!(byte, b'"' | b'\\')).split("\r\n");
            text.extend(lines.next().into_iter().chain(lines.flat_map(|line| ["\n", line])));
            let mut rest = self.rest.chars();
            if rest.next() != Some('\\') {
                return self.expect(b'"').map(|()| text.into());
            }
            text.extend(rest.next().map(|escaped| match escaped {
                'n' => '\n',
                't' => '\t',
                'r' => '\r',
                'b' => '\u{8}',
                'f' => '\u{c}',
                'u' | 'U' => {
                    let digits: String =
                        rest.by_ref().take(if escaped == 'u' { 4 } else { 6 }).collect();
                    let code = u32::from_str_radix(&digits, 16).ok().and_then(char::from_u32);
                    code.unwrap_or(char::REPLACEMENT_CHARACTER)
                }
                other => other,
            }));
            self.rest = rest.as_str();
        }
    }

    /// What `item` reads between commas, up to the mark `close`.
    fn items<T>(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if self.peek() != Some(close) {
                self.expect(b',')?;
            }
        }
        Ok(items)
    }

    fn number(&self, word: &str) -> Result<f64> {
        match word {
            "" if self.rest.is_empty() => Err(self.unexpected("a value")),
            "inf_neg" => Ok(f64::NEG_INFINITY),
            _ => word.parse().map_err(|_| expected("a value", word.as_bytes())),
        }
    }

    fn numbers<T>(&mut self, convert: fn(f64) -> Option<T>) -> Result<Vec<T>> {
        let length = self.rest.find(')').unwrap_or(self.rest.len());
        self.budget.spend(
            memchr::memchr_iter(b',', &self.rest.as_bytes()[..length]).count(),
            size_of::<T>(),
        )?;
        self.items(b')', |parser| {
            let word = parser.word();
            convert(parser.number(word)?).ok_or_else(|| expected("in range", word.as_bytes()))
        })
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        if depth > MAX_DEPTH {
            return Err(Error::malformed("values are nested too deep"));
        }
        self.budget.spend(1, VALUE_BYTES)?;
        if self.eat(b'&') || self.eat(b'^') || self.peek() == Some(b'"') {
            return Ok(Value::Text(self.string()?));
        }
        if self.eat(b'[') {
            return Ok(Value::List(self.items(b']', |parser| parser.value(depth + 1))?.into()));
        }
        if self.eat(b'{') {
            let entries = self.items(b'}', |parser| {
                let key = parser.value(depth + 1)?;
                parser.expect(b':')?;
                Ok(key.as_text().cloned().zip(Some(parser.value(depth + 1)?)))
            })?;
            return Ok(Value::Map(Arc::new(entries.into_iter().flatten().collect())));
        }
        let word = self.word();
        // The element types of `Array[int]([1])` and of dictionaries say nothing that is needed.
        if matches!(word, "Array" | "Dictionary") && self.eat(b'[') {
            self.until(|byte| byte == b']');
            self.expect(b']')?;
        }
        Ok(match word {
            "null" | "nil" => Value::Nil,
            "true" | "false" => Value::Bool(word == "true"),
            _ if word.starts_with(char::is_uppercase) && self.eat(b'(') => {
                self.construct(word, depth)?
            }
            _ => word.parse().map(Value::Int).or_else(|_| self.number(word).map(Value::Float))?,
        })
    }

    /// The value of `class(…)`, from after its opening bracket.
    fn construct(&mut self, class: &str, depth: usize) -> Result<Value> {
        let arguments = |parser: &mut Self| parser.items(b')', |parser| parser.value(depth + 1));
        let index = |ids: &FastMap<_, _>, arguments: Vec<Value>| {
            ids.get(&id(arguments.first())).copied().unwrap_or(usize::MAX)
        };
        Ok(match class {
            "PackedByteArray" if self.peek() == Some(b'"') => {
                let bytes = BASE64_STANDARD.decode(&*self.string()?);
                self.expect(b')')?;
                Value::Bytes(
                    bytes.map_err(|error| Error::malformed(error).context("base64"))?.into(),
                )
            }
            "PackedByteArray" | "PoolByteArray" => Value::Bytes(
                self.numbers(|it| Some(it as u8).filter(|&byte| f64::from(byte) == it))?.into(),
            ),
            "PackedStringArray" | "PoolStringArray" => Value::List(arguments(self)?.into()),
            "ExtResource" => {
                arguments(self).map(|id| Value::External(index(&self.externals, id)))?
            }
            "SubResource" => {
                arguments(self).map(|id| Value::Internal(index(&self.internals, id)))?
            }
            "NodePath" | "StringName" | "Array" | "Dictionary" | "Resource" => {
                arguments(self)?.pop().unwrap_or_default()
            }
            "Object" => {
                self.word();
                self.eat(b',');
                self.items(b')', |parser| {
                    parser.string()?;
                    parser.expect(b':')?;
                    parser.value(depth + 1).map(drop)
                })?;
                Value::Nil
            }
            _ => {
                let all = self.numbers(Some)?;
                numbers::check(class, &all)?;
                Value::Numbers(all.into())
            }
        })
    }
}
