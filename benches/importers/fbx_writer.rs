//! Writes FBX records, as text or binary.

use std::io::Write;

pub enum Value {
    Number(i64),
    Text(&'static str),
    Integers(Vec<i32>),
    Reals(Vec<f64>),
}

/// A name, values and children.
pub struct Record(pub &'static str, pub Vec<Value>, pub Vec<Record>);

pub fn write(records: &[Record], binary: bool) -> Vec<u8> {
    if !binary {
        return records.iter().map(text).collect::<String>().into();
    }
    let mut file = [&b"Kaydara FBX Binary  \0\x1a\0"[..], &7400_u32.to_le_bytes()].concat();
    append(&mut file, records);
    file
}

fn text(Record(name, values, children): &Record) -> String {
    let array = |items: Vec<String>| format!("*{} {{\na: {}\n}}", items.len(), items.join(","));
    let values = values.iter().map(|value| match value {
        Value::Number(number) => number.to_string(),
        Value::Text(text) => format!("{text:?}"),
        Value::Integers(items) => array(items.iter().map(i32::to_string).collect()),
        Value::Reals(items) => array(items.iter().map(|&it| (it as f32).to_string()).collect()),
    });
    let children: String = children.iter().map(text).collect();
    let block = if children.is_empty() { children } else { format!(" {{\n{children}}}") };
    format!("{name}: {}{block}\n", values.collect::<Vec<_>>().join(", "))
}

fn append(file: &mut Vec<u8>, records: &[Record]) {
    let word = |number: usize| (number as u32).to_le_bytes();
    let array = |kind: &[u8], count, bytes: &[u8]| {
        let mut packed = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
        let packed =
            packed.write_all(bytes).and_then(|()| packed.finish()).expect("it is in memory");
        [kind, &word(count), &word(1), &word(packed.len()), &packed].concat()
    };
    for Record(name, values, children) in records {
        let bytes = values.iter().flat_map(|value| match value {
            Value::Number(number) => [&b"L"[..], &number.to_le_bytes()].concat(),
            Value::Text(text) => [&b"S"[..], &word(text.len()), text.as_bytes()].concat(),
            Value::Integers(items) => array(b"i", items.len(), bytemuck::cast_slice(items)),
            Value::Reals(items) => array(b"d", items.len(), bytemuck::cast_slice(items)),
        });
        let (bytes, start) = (bytes.collect::<Vec<_>>(), file.len());
        file.extend([word(0), word(values.len()), word(bytes.len())].concat());
        file.extend([&[name.len() as u8], name.as_bytes(), &bytes].concat());
        if !children.is_empty() {
            append(file, children);
        }
        let end = word(file.len());
        file[start..start + 4].copy_from_slice(&end);
    }
    file.extend([0; 13]);
}
