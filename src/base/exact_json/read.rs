//! From JSON with markers to any value.

use serde::{
    Deserializer,
    de::{
        Error as _, Expected, IntoDeserializer, Unexpected, Visitor,
        value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer},
    },
    forward_to_deserialize_any,
};
use serde_json::{Error, Map, Result, Value};

use super::{ENTITY, FLOAT, SERDE_JSON_TYPE, SOME, looks_like_marker};
use crate::base::near::near_names;

/// A deserializer that reads what [`Writer`](super::Writer) writes, and plain JSON.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    input: Input<'a>,
    /// The bits of the entities that markers stand for.
    entities: &'a [u64],
    deny_unknown_fields: bool,
}

#[derive(Clone, Copy)]
enum Input<'a> {
    Value(&'a Value),
    /// The key of an object: a string, or the JSON of a key of any other type.
    Key(&'a str),
}

impl<'a> Reader<'a> {
    pub fn new(value: &'a Value, entities: &'a [u64]) -> Self {
        Self { input: Input::Value(value), entities, deny_unknown_fields: false }
    }

    pub fn denying_unknown_fields(self) -> Self {
        Self { deny_unknown_fields: true, ..self }
    }

    fn at(self, input: Input<'a>) -> Self {
        Self { input, ..self }
    }

    fn text(self) -> Option<&'a str> {
        match self.input {
            Input::Value(value) => value.as_str(),
            Input::Key(key) => Some(key),
        }
    }

    fn fields<'de>(
        self,
        fields: &'a Map<String, Value>,
    ) -> MapDeserializer<'de, impl Iterator<Item = (Self, Self)>, Error> {
        let entry = move |(key, value): (&'a String, _)| {
            (self.at(Input::Key(key)), self.at(Input::Value(value)))
        };
        MapDeserializer::new(fields.iter().map(entry))
    }

    fn items(self, items: &'a [Value]) -> impl Iterator<Item = Self> {
        items.iter().map(move |item| self.at(Input::Value(item)))
    }

    fn unmarked<'t>(self, text: &'t str) -> Result<Unmarked<'t>> {
        let unknown = || Error::custom(format_args!("{text:?} stands for nothing"));
        Ok(if let Some(number) = text.strip_prefix(FLOAT) {
            Unmarked::Number(Number::Float(number.parse().map_err(|_| unknown())?))
        } else if let Some(index) = text.strip_prefix(ENTITY) {
            let bits = index.parse().ok().and_then(|index: usize| self.entities.get(index));
            Unmarked::Number(Number::Unsigned(*bits.ok_or_else(unknown)?))
        } else if let Some(depth) = text.strip_prefix(SOME) {
            Unmarked::Some(match depth.parse::<u8>().map_err(|_| unknown())? {
                0 | 1 => Value::Null,
                depth => format!("{SOME}{}", depth - 1).into(),
            })
        } else {
            Unmarked::Text(if looks_like_marker(text) { &text[1..] } else { text })
        })
    }

    fn visit_text<'de, V: Visitor<'de>>(self, text: &str, visitor: V) -> Result<V::Value> {
        match self.unmarked(text)? {
            Unmarked::Number(number) => number.visit(visitor),
            Unmarked::Some(inner) => visitor.visit_some(Reader::new(&inner, &[])),
            Unmarked::Text(text) => visitor.visit_str(text),
        }
    }

    /// For a key that holds the JSON of something other than a string, that value.
    fn parsed_key(self) -> Option<Value> {
        match self.input {
            Input::Key(key) => serde_json::from_str(key).ok(),
            Input::Value(_) => None,
        }
    }

    /// Itself, or a reader of its [parsed key](Self::parsed_key).
    fn or_key<'k>(self, key: &'k Option<Value>) -> Reader<'k>
    where
        'a: 'k,
    {
        key.as_ref().map_or(self, |key| Reader::new(key, self.entities))
    }

    fn number(self, expected: &dyn Expected) -> Result<Number> {
        let key = self.parsed_key();
        let reader = self.or_key(&key);
        if let Input::Value(Value::Number(number)) = reader.input {
            return Ok(Number::of(number));
        }
        match reader.text().map(|text| reader.unmarked(text)).transpose()? {
            Some(Unmarked::Number(number)) => Ok(number),
            _ => Err(reader.is_not(expected)),
        }
    }

    /// The error for a value of the wrong type.
    fn is_not(self, expected: &dyn Expected) -> Error {
        let found = match self.input {
            Input::Key(text) => Unexpected::Str(text),
            Input::Value(Value::String(text)) => Unexpected::Str(text),
            Input::Value(Value::Array(_)) => Unexpected::Seq,
            Input::Value(Value::Object(_)) => Unexpected::Map,
            Input::Value(Value::Number(_)) => Unexpected::Other("a number"),
            Input::Value(&Value::Bool(value)) => Unexpected::Bool(value),
            Input::Value(Value::Null) => Unexpected::Unit,
        };
        Error::invalid_type(found, expected)
    }

    fn refuse_unknown_fields(self, known: &[&str]) -> Result<()> {
        if let Input::Value(Value::Object(fields)) = self.input
            && self.deny_unknown_fields
            && let Some(key) = fields.keys().find(|key| !known.contains(&key.as_str()))
        {
            let near = near_names(key, known.iter().copied());
            return Err(Error::custom(format_args!("unknown field `{key}`{near}")));
        }
        Ok(())
    }
}

/// What a string stands for.
enum Unmarked<'a> {
    Text(&'a str),
    Number(Number),
    /// `Some` of this.
    Some(Value),
}

enum Number {
    Unsigned(u64),
    Signed(i64),
    Float(f64),
}

impl Number {
    fn of(number: &serde_json::Number) -> Self {
        let whole = number.as_u64().map(Self::Unsigned).or(number.as_i64().map(Self::Signed));
        whole.unwrap_or_else(|| Self::Float(number.as_f64().unwrap_or(f64::NAN)))
    }

    fn visit<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self {
            Self::Unsigned(number) => visitor.visit_u64(number),
            Self::Signed(number) => visitor.visit_i64(number),
            Self::Float(number) => visitor.visit_f64(number),
        }
    }
}

impl<'de> IntoDeserializer<'de, Error> for Reader<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! forward {
    ($target:ident: $($method:ident($($argument:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $argument,)* visitor: V) -> Result<V::Value> {
            self.$target(visitor)
        }
    )*};
}

/// Each method gives a visitor only the kind of value that it asks for. Going through
/// `deserialize_any` would compile every type's visitor for every kind.
impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.input {
            Input::Key(text) => self.visit_text(text, visitor),
            Input::Value(Value::String(text)) => self.visit_text(text, visitor),
            Input::Value(Value::Array(_)) => self.deserialize_seq(visitor),
            Input::Value(Value::Object(_)) => self.deserialize_map(visitor),
            Input::Value(Value::Number(number)) => Number::of(number).visit(visitor),
            Input::Value(&Value::Bool(value)) => visitor.visit_bool(value),
            Input::Value(Value::Null) => visitor.visit_unit(),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if let Input::Value(Value::Null) | Input::Key("null") = self.input {
            return visitor.visit_none();
        }
        let marker = self.text().filter(|text| text.starts_with(SOME));
        let inner = match marker.map(|text| self.unmarked(text)).transpose()? {
            Some(Unmarked::Some(inner)) => Some(inner),
            _ => None,
        };
        visitor.visit_some(self.or_key(&inner))
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.or_key(&self.parsed_key()).input {
            Input::Value(&Value::Bool(value)) => visitor.visit_bool(value),
            _ => Err(self.is_not(&visitor)),
        }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.input {
            Input::Value(Value::Null) | Input::Key("null") => visitor.visit_unit(),
            _ => Err(self.is_not(&visitor)),
        }
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.number(&visitor)?.visit(visitor)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.text().map(|text| self.unmarked(text)).transpose()? {
            Some(Unmarked::Text(text)) => visitor.visit_str(text),
            _ => Err(self.is_not(&visitor)),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let key = self.parsed_key();
        let reader = self.or_key(&key);
        let Input::Value(Value::Array(items)) = reader.input else {
            return Err(self.is_not(&visitor));
        };
        SeqDeserializer::new(reader.items(items)).deserialize_any(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let key = self.parsed_key();
        let reader = self.or_key(&key);
        let Input::Value(Value::Object(fields)) = reader.input else {
            return Err(self.is_not(&visitor));
        };
        reader.fields(fields).deserialize_any(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        match self.input {
            Input::Value(value) if name.starts_with(SERDE_JSON_TYPE) => {
                value.clone().deserialize_newtype_struct(name, visitor)
            }
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.refuse_unknown_fields(known)?;
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let key = self.parsed_key().filter(Value::is_object);
        let reader = self.or_key(&key);
        match (reader.input, reader.text()) {
            (_, Some(variant)) => visitor.visit_enum(variant.into_deserializer()),
            (Input::Value(Value::Object(fields)), _) if fields.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(reader.fields(fields)))
            }
            _ => Err(self.is_not(&visitor)),
        }
    }

    forward! { deserialize_f64:
        deserialize_f32()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
    }
    forward!(deserialize_unit: deserialize_unit_struct(&'static str));
    forward!(deserialize_str: deserialize_char() deserialize_string() deserialize_identifier());
    forward!(deserialize_seq: deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize));

    forward_to_deserialize_any!(bytes byte_buf ignored_any);
}
