//! How many numbers each of Godot's types has.

use crate::base::error::Result;
use crate::import::numbers::{expected, miscounted};

fn length(class: &str) -> Option<usize> {
    Some(match class {
        "Vector2" | "Vector2i" => 2,
        "Vector3" | "Vector3i" => 3,
        "Vector4" | "Vector4i" | "Rect2" | "Rect2i" | "Color" | "Plane" | "Quaternion" | "Quat" => {
            4
        }
        "AABB" | "Transform2D" => 6,
        "Basis" => 9,
        "Transform3D" | "Transform" => 12,
        "Projection" => 16,
        _ => return None,
    })
}

/// Checks the arguments of `class(…)`.
pub(super) fn check(class: &str, numbers: &[f64]) -> Result<()> {
    let item = class.strip_prefix("Packed").and_then(|it| it.strip_suffix("Array"));
    let found = numbers.len();
    match (length(class), item.and_then(length)) {
        (Some(wanted), _) if found != wanted => return Err(miscounted(class, wanted, found)),
        (_, Some(row)) if !found.is_multiple_of(row) => {
            return Err(miscounted(class, format_args!("a multiple of {row}"), found));
        }
        _ => {}
    }
    let is_whole = class.ends_with('i') || matches!(item, Some("Int32" | "Int64"));
    match is_whole.then(|| numbers.iter().find(|number| number.fract() != 0.0)).flatten() {
        Some(number) => Err(expected("a whole number", number.to_string().as_bytes())),
        None => Ok(()),
    }
}
