//! From any value to JSON with markers.

use std::any::type_name;

use serde::{Serialize, Serializer, ser};
use serde_json::{Error, Map, Result, Value, value::Serializer as Plain};

use super::{FLOAT, SERDE_JSON_TYPE, SOME, escape};

/// Gets a `u64` with the name of the type that wrote it, and may return what to write instead.
type ReplaceNumber<'a> = &'a dyn Fn(&'static str, u64) -> Option<Value>;

/// A serializer whose output is serde_json's, but for the markers.
#[derive(Clone, Copy)]
pub(crate) struct Writer<'a> {
    replace_number: ReplaceNumber<'a>,
    /// The type of the innermost value that is being written.
    type_name: &'static str,
}

impl<'a> Writer<'a> {
    pub fn new(replace_number: ReplaceNumber<'a>) -> Self {
        Self { replace_number, type_name: "" }
    }

    pub fn write<T: Serialize + ?Sized>(self, value: &T) -> Result<Value> {
        value.serialize(Self { type_name: type_name::<T>(), ..self })
    }

    fn list(self, variant: Option<&'static str>) -> Result<List<'a>> {
        Ok(List { writer: self, variant, items: Vec::new() })
    }

    fn object(self, variant: Option<&'static str>) -> Result<Object<'a>> {
        Ok(Object { writer: self, variant, fields: Map::new(), next_key: String::new() })
    }
}

/// `value` under the name of its enum's variant, if it is in one.
fn in_variant(variant: Option<&str>, value: Value) -> Result<Value> {
    Ok(match variant {
        Some(variant) => Value::Object(Map::from_iter([(variant.to_owned(), value)])),
        None => value,
    })
}

macro_rules! as_plain_json {
    ($($method:ident($type:ty),)*) => {$(
        fn $method(self, value: $type) -> Result<Value> {
            Plain.$method(value)
        }
    )*};
}

impl<'a> Serializer for Writer<'a> {
    type Ok = Value;
    type Error = Error;
    type SerializeSeq = List<'a>;
    type SerializeTuple = List<'a>;
    type SerializeTupleStruct = List<'a>;
    type SerializeTupleVariant = List<'a>;
    type SerializeMap = Object<'a>;
    type SerializeStruct = Object<'a>;
    type SerializeStructVariant = Object<'a>;

    as_plain_json! {
        serialize_bool(bool), serialize_char(char), serialize_bytes(&[u8]),
        serialize_i8(i8), serialize_i16(i16), serialize_i32(i32), serialize_i64(i64),
        serialize_u8(u8), serialize_u16(u16), serialize_u32(u32),
        serialize_i128(i128), serialize_u128(u128), serialize_unit_struct(&'static str),
    }

    fn serialize_u64(self, number: u64) -> Result<Value> {
        Ok((self.replace_number)(self.type_name, number).unwrap_or(number.into()))
    }

    fn serialize_f32(self, number: f32) -> Result<Value> {
        self.serialize_f64(number.into())
    }

    fn serialize_f64(self, number: f64) -> Result<Value> {
        Ok(if number.is_finite() { number.into() } else { format!("{FLOAT}{number}").into() })
    }

    fn serialize_str(self, text: &str) -> Result<Value> {
        Ok(escape(text).into())
    }

    fn serialize_unit(self) -> Result<Value> {
        Ok(Value::Null)
    }

    fn serialize_none(self) -> Result<Value> {
        Ok(Value::Null)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Value> {
        let value = self.write(value)?;
        let depth = match &value {
            Value::Null => Some(0),
            other => other.as_str().and_then(|text| text.strip_prefix(SOME)?.parse::<u32>().ok()),
        };
        Ok(depth.map_or(value, |depth| format!("{SOME}{}", depth + 1).into()))
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result<Value> {
        Ok(variant.into())
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Result<Value> {
        self.write(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Result<Value> {
        in_variant(Some(variant), self.write(value)?)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<List<'a>> {
        self.list(None)
    }

    fn serialize_tuple(self, _: usize) -> Result<List<'a>> {
        self.list(None)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<List<'a>> {
        self.list(None)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<List<'a>> {
        self.list(Some(variant))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Object<'a>> {
        self.object(None)
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Object<'a>> {
        self.object(None)
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Object<'a>> {
        self.object(Some(variant))
    }
}

pub(crate) struct List<'a> {
    writer: Writer<'a>,
    variant: Option<&'static str>,
    items: Vec<Value>,
}

macro_rules! list_as {
    ($($trait:ident::$method:ident,)*) => {$(
        impl ser::$trait for List<'_> {
            type Ok = Value;
            type Error = Error;

            fn $method<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<()> {
                self.items.push(self.writer.write(item)?);
                Ok(())
            }

            fn end(self) -> Result<Value> {
                in_variant(self.variant, self.items.into())
            }
        }
    )*};
}

list_as! {
    SerializeSeq::serialize_element,
    SerializeTuple::serialize_element,
    SerializeTupleStruct::serialize_field,
    SerializeTupleVariant::serialize_field,
}

pub(crate) struct Object<'a> {
    writer: Writer<'a>,
    variant: Option<&'static str>,
    fields: Map<String, Value>,
    next_key: String,
}

impl ser::SerializeMap for Object<'_> {
    type Ok = Value;
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        self.next_key = match self.writer.write(key)? {
            Value::String(text) => text,
            // Its JSON, so that a tuple or a vector can be a key too.
            other => other.to_string(),
        };
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.fields.insert(std::mem::take(&mut self.next_key), self.writer.write(value)?);
        Ok(())
    }

    fn end(self) -> Result<Value> {
        in_variant(self.variant, self.fields.into())
    }
}

macro_rules! object_as {
    ($($trait:ident),*) => {$(
        impl ser::$trait for Object<'_> {
            type Ok = Value;
            type Error = Error;

            fn serialize_field<T: Serialize + ?Sized>(&mut self, key: &str, value: &T) -> Result<()> {
                self.fields.insert(key.to_owned(), self.writer.write(value)?);
                Ok(())
            }

            fn end(self) -> Result<Value> {
                match self.fields.iter().next() {
                    // A `RawValue` is a struct whose one field is JSON text.
                    Some((key, Value::String(json))) if key.starts_with(SERDE_JSON_TYPE) => {
                        serde_json::from_str(json)
                    }
                    _ => in_variant(self.variant, self.fields.into()),
                }
            }
        }
    )*};
}

object_as!(SerializeStruct, SerializeStructVariant);
