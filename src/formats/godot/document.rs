//! What a text or a binary file holds.

use std::sync::Arc;

use glam::{DAffine3, DMat3, DVec3};

use super::classes;
use crate::base::{hash::FastMap, path::AssetPath};
use crate::scene::srgb_to_linear;
use crate::source::bytes::Bytes;

/// How deep values may nest. Both parsers recurse, so this protects the stack.
pub(super) const MAX_DEPTH: usize = 64;

/// The memory of one value, with its share of the list or the map that holds it.
pub(super) const VALUE_BYTES: usize = 2 * size_of::<Value>();

/// A property's value. Cloning is cheap.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Value {
    #[default]
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// A string, a name or a node path.
    Text(Arc<str>),
    /// A vector, a colour, a transform and the like, or a packed array of them or of numbers.
    Numbers(Arc<[f64]>),
    Bytes(Bytes),
    List(Arc<[Value]>),
    /// The entries of a dictionary whose keys are text.
    Map(Arc<Properties>),
    /// An index into [`Document::resources`], which may be out of range.
    Internal(usize),
    /// An index into [`Document::externals`], which may be out of range.
    External(usize),
}

pub(super) type Properties = FastMap<Arc<str>, Value>;

pub(super) struct Document {
    pub path: AssetPath,
    pub externals: Vec<External>,
    /// Unless the file is a scene, the last is the file's main resource.
    pub resources: Vec<Resource>,
    /// Parents come first.
    pub nodes: Vec<NodeEntry>,
}

pub(super) struct External {
    pub path: Arc<str>,
    pub uid: Option<u64>,
}

pub(super) struct Resource {
    pub class: Arc<str>,
    pub properties: Properties,
}

pub(super) struct NodeEntry {
    pub name: Arc<str>,
    /// `None` for an instance, and for changes to a node of an instance.
    pub class: Option<Arc<str>>,
    pub parent: Parent,
    pub instance: Option<Value>,
    pub properties: Properties,
    /// The properties that come after `script`, where Godot saves a script's own.
    pub script_keys: Vec<Arc<str>>,
    pub groups: Vec<Arc<str>>,
}

/// The keys that come after `script`.
pub(super) fn script_keys(assignments: &[(Arc<str>, Value)]) -> Vec<Arc<str>> {
    let keys = assignments.iter().map(|(key, _)| key);
    keys.skip_while(|key| &***key != "script").skip(1).cloned().collect()
}

impl Resource {
    /// A resource under today's names.
    pub fn new(class: &str, mut properties: Properties) -> Self {
        let class = classes::current_name(class);
        if &*class == "StandardMaterial3D" {
            classes::upgrade_material(&mut properties);
        }
        Self { class, properties }
    }
}

pub(super) enum Parent {
    None,
    /// From the scene's root.
    Path(Arc<str>),
    /// An earlier entry.
    Entry(usize),
}

/// A value with the file that its references belong to.
#[derive(Clone)]
pub(super) struct ResourceRef {
    pub document: Arc<Document>,
    pub value: Value,
}

impl ResourceRef {
    /// The other file that it names, if it does.
    pub fn external(&self) -> Option<&External> {
        let Value::External(index) = self.value else { return None };
        self.document.externals.get(index)
    }
}

impl Document {
    pub fn new(path: AssetPath) -> Self {
        Self { path, externals: Vec::new(), resources: Vec::new(), nodes: Vec::new() }
    }
}

impl Value {
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Bool(flag) => Some(u8::from(flag).into()),
            Self::Int(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&Arc<str>> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_transform(&self) -> Option<DAffine3> {
        let Self::Numbers(numbers) = self else { return None };
        // The rows of the basis, then the origin.
        let (basis, origin) = numbers.split_first_chunk()?;
        let origin = DVec3::from_array(origin.try_into().ok()?);
        Some(DAffine3::from_mat3_translation(DMat3::from_cols_array(basis).transpose(), origin))
    }

    pub fn is_reference(&self) -> bool {
        matches!(self, Self::Internal(_) | Self::External(_))
    }
}

/// Typed access to named values. Godot omits values that equal their default, so each getter takes
/// the default.
pub(super) trait Fields {
    fn field(&self, key: &str) -> Option<&Value>;

    fn float(&self, key: &str, default: f32) -> f32 {
        self.field(key).and_then(Value::number).map_or(default, |number| number as f32)
    }

    fn int(&self, key: &str, default: i64) -> i64 {
        match self.field(key) {
            Some(&Value::Int(number)) => number,
            other => other.and_then(Value::number).map_or(default, |number| number as i64),
        }
    }

    fn flag(&self, key: &str, default: bool) -> bool {
        self.int(key, default.into()) != 0
    }

    fn text(&self, key: &str) -> Option<&str> {
        Some(self.field(key)?.as_text()?)
    }

    fn numbers(&self, key: &str) -> &[f64] {
        if let Some(Value::Numbers(numbers)) = self.field(key) { numbers } else { &[] }
    }

    fn bytes(&self, key: &str) -> &[u8] {
        if let Some(Value::Bytes(bytes)) = self.field(key) { bytes } else { &[] }
    }

    fn list(&self, key: &str) -> &[Value] {
        if let Some(Value::List(items)) = self.field(key) { items } else { &[] }
    }

    fn vector<const N: usize>(&self, key: &str, default: [f32; N]) -> [f32; N] {
        self.numbers(key).first_chunk().map_or(default, |vector| vector.map(|it| it as f32))
    }

    /// Reads a colour, which Godot stores as sRGB, as linear RGBA.
    fn linear_color(&self, key: &str, default: [f32; 4]) -> [f32; 4] {
        let [r, g, b, alpha] = self.vector(key, default);
        let [r, g, b] = [r, g, b].map(srgb_to_linear);
        [r, g, b, alpha]
    }

    fn transform(&self, key: &str) -> Option<DAffine3> {
        self.field(key)?.as_transform()
    }
}

impl Fields for Properties {
    fn field(&self, key: &str) -> Option<&Value> {
        self.get(key)
    }
}

impl Fields for Value {
    fn field(&self, key: &str) -> Option<&Value> {
        if let Self::Map(entries) = self { entries.get(key) } else { None }
    }
}
