//! A game object with the components that are imported, in Unity's own space. Fields in a file and
//! overrides in an instance are set in the same way.

use std::sync::Arc;

use glam::DQuat;

use super::{
    camera_light::{CameraComponent, LightComponent},
    collider::{self, ColliderComponent},
    component::OtherComponent,
    lod_group::LodGroup,
    project::{Guid, parse_guid},
    yaml::Yaml,
};
use crate::base::{hash::FastMap, path::AssetPath, pose::LocalPose};
use crate::scene::{DrawFlags, Extras};

/// The most items that an override may grow a list to.
pub(super) const MAX_ITEMS: usize = 4096;

pub(super) const XYZ: [&str; 3] = ["x", "y", "z"];

/// A mesh, a material, a texture or a prefab.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Reference {
    Guid(Guid, i64),
    /// By its id in a file that is open.
    InFile(AssetPath, i64),
    /// By its index among the meshes or the materials of a model that is open.
    InModel(AssetPath, usize),
    /// A material that no file has: a terrain's layer by its index, or the copy of a material that
    /// one node has to itself.
    Part(Arc<Reference>, usize),
}

impl Reference {
    pub fn parse(value: &Yaml, file: &AssetPath) -> Option<Self> {
        match (parse_guid(value["guid"].text()), value.id()) {
            (_, 0) => None,
            (None | Some(0), id) => Some(Self::InFile(file.clone(), id)),
            (Some(guid), id) => Some(Self::Guid(guid, id)),
        }
    }

    /// Its id in its file; 0 if it has none.
    pub fn id(&self) -> i64 {
        match *self {
            Self::Guid(_, id) | Self::InFile(_, id) => id,
            Self::InModel(..) | Self::Part(..) => 0,
        }
    }

    /// The id, if this is one of the resources that come with the editor.
    pub fn built_in(&self) -> Option<i64> {
        match *self {
            Self::Guid(0xe000_0000_0000_0000 | 0xf000_0000_0000_0000, id) => Some(id),
            _ => None,
        }
    }
}

/// What a file id stands for on an [`Object`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Component {
    Object,
    Transform,
    Filter,
    Renderer,
    Light,
    Camera,
    LodGroup,
    /// By its index among the object's colliders.
    Collider(usize),
    /// By its index among the object's other components.
    Other(usize),
}

/// Unity's number and name for each class that is a [`Component`].
pub(super) const CLASSES: [(u32, &str, Component); 14] = [
    (1, "GameObject", Component::Object),
    (4, "Transform", Component::Transform),
    (224, "RectTransform", Component::Transform),
    (33, "MeshFilter", Component::Filter),
    (23, "MeshRenderer", Component::Renderer),
    (137, "SkinnedMeshRenderer", Component::Renderer),
    (108, "Light", Component::Light),
    (20, "Camera", Component::Camera),
    (205, "LODGroup", Component::LodGroup),
    (collider::MESH, "MeshCollider", Component::Collider(0)),
    (collider::BOX, "BoxCollider", Component::Collider(0)),
    (collider::SPHERE, "SphereCollider", Component::Collider(0)),
    (collider::CAPSULE, "CapsuleCollider", Component::Collider(0)),
    (collider::CHARACTER_CONTROLLER, "CharacterController", Component::Collider(0)),
];

impl Component {
    pub fn of_class(class: u32) -> Option<Self> {
        CLASSES.iter().find(|known| known.0 == class).map(|known| known.2)
    }
}

/// The object and the part for each file id.
pub(super) type Ids = FastMap<i64, (usize, Component)>;

#[derive(Clone, Debug, Default)]
pub(super) struct Object {
    pub name: String,
    /// The scene, prefab or model that has it as its own.
    pub file: Arc<str>,
    pub parent: Option<usize>,
    /// Its place among its siblings.
    pub order: usize,
    pub local: LocalPose,
    /// Empty if it has none.
    pub tag: String,
    pub inactive: bool,
    pub removed: bool,
    /// Below 32.
    pub layer: u8,
    pub mesh: Option<Reference>,
    pub renderer: Option<Renderer>,
    pub light: Option<Box<LightComponent>>,
    pub camera: Option<Box<CameraComponent>>,
    pub lod_group: Option<Box<LodGroup>>,
    pub colliders: Vec<ColliderComponent>,
    pub others: Vec<OtherComponent>,
    pub extras: Extras,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Renderer {
    pub disabled: bool,
    /// Its layers are the object's.
    pub draw: DrawFlags,
    pub materials: Vec<Option<Reference>>,
    pub bones: Vec<Option<usize>>,
    /// Of the blend shapes, from 0 to 1.
    pub weights: Vec<f32>,
}

/// One assignment: a whole field, or with a `rest` such as `x` or `Array.data[2]`, a piece of one.
pub(super) struct Assignment<'a> {
    pub field: &'a str,
    pub rest: &'a str,
    pub value: &'a Yaml,
    /// The file that holds it, and that file's ids.
    pub file: &'a AssetPath,
    pub ids: &'a Ids,
}

impl Assignment<'_> {
    pub fn numbers<const N: usize>(&self, keys: [&str; N], old: impl Into<[f64; N]>) -> [f64; N] {
        let old = old.into();
        std::array::from_fn(|i| {
            let value = if self.rest == keys[i] { self.value } else { &self.value[keys[i]] };
            value.number().unwrap_or(old[i])
        })
    }

    pub fn list<T: Clone + Default>(&self, list: &mut Vec<T>, parse: impl Fn(&Yaml) -> T) {
        let index = self.rest.strip_prefix("Array.data[").and_then(|rest| rest.strip_suffix(']'));
        if self.rest.is_empty() {
            *list = self.value.items().iter().map(parse).collect();
        } else if let ("Array.size", Some(size @ ..=MAX_ITEMS)) = (self.rest, self.value.integer())
        {
            list.resize(size, T::default());
        } else if let Some(index @ ..MAX_ITEMS) = index.and_then(|index| index.parse().ok()) {
            list.resize(list.len().max(index + 1), T::default());
            list[index] = parse(self.value);
        }
    }

    pub fn number(&self, number: &mut f32) {
        *number = self.value.float(*number);
    }

    pub fn is_off(&self) -> bool {
        self.value.flag() == Some(false)
    }
}

impl Object {
    /// Whether its tag leaves it, and all below it, out of the game.
    pub fn is_editor_only(&self) -> bool {
        self.tag == "EditorOnly"
    }

    pub fn set(&mut self, part: Component, assignment: &Assignment) {
        let Assignment { value, file, .. } = assignment;
        let local = &mut self.local;
        match (part, assignment.field) {
            (Component::Object, "m_TagString") => {
                self.tag =
                    Some(value.text()).filter(|&tag| tag != "Untagged").unwrap_or_default().into()
            }
            (Component::Object, "m_Name") => self.name = value.text().to_owned(),
            (Component::Object, "m_IsActive") => self.inactive = assignment.is_off(),
            (Component::Object, "m_Layer") => self.layer = value.integer().unwrap_or(0).min(31),
            (Component::Transform, "m_RootOrder") => self.order = value.integer().unwrap_or(0),
            (Component::Transform, "m_LocalPosition") => {
                local.translation = assignment.numbers(XYZ, local.translation).into();
            }
            (Component::Transform, "m_LocalScale") => {
                local.scale = assignment.numbers(XYZ, local.scale).into()
            }
            (Component::Transform, "m_LocalRotation") => {
                let numbers = assignment.numbers(["x", "y", "z", "w"], local.rotation.to_array());
                local.rotation = DQuat::from_array(numbers);
            }
            (Component::Filter | Component::Renderer, "m_Mesh") => {
                self.mesh = Reference::parse(value, file)
            }
            (Component::Renderer, _) => self.renderer.get_or_insert_default().set(assignment),
            (Component::Light, _) => self.light.get_or_insert_default().set(assignment),
            (Component::Camera, _) => self.camera.get_or_insert_default().set(assignment),
            (Component::LodGroup, _) => self.lod_group.get_or_insert_default().set(assignment),
            (Component::Collider(index), _) if index < self.colliders.len() => {
                self.colliders[index].set(assignment)
            }
            _ => {}
        }
    }

    pub fn remove(&mut self, part: Component) {
        match part {
            Component::Object | Component::Transform => self.removed = true,
            Component::Filter => self.mesh = None,
            Component::Renderer => self.renderer = None,
            Component::Light => self.light = None,
            Component::Camera => self.camera = None,
            Component::LodGroup => self.lod_group = None,
            Component::Collider(index) => {
                if let Some(collider) = self.colliders.get_mut(index) {
                    collider.removed = true;
                }
            }
            Component::Other(index) => {
                if let Some(other) = self.others.get_mut(index) {
                    other.removed = true;
                }
            }
        }
    }

    /// Its approximate memory, to limit what instances expand to.
    pub fn byte_size(&self) -> usize {
        let lists = self.renderer.as_ref().map_or(0, |it| {
            size_of_val(&*it.materials) + size_of_val(&*it.bones) + size_of_val(&*it.weights)
        });
        let group = self.lod_group.as_ref().map_or(0, |group| group.byte_size());
        let parts = size_of_val(&*self.colliders) + size_of_val(&*self.others);
        size_of::<Self>() + self.name.len() + self.tag.len() + lists + group + parts
    }
}

impl Renderer {
    fn set(&mut self, assignment: &Assignment) {
        let object = |bone: &Yaml| assignment.ids.get(&bone.id()).map(|found| found.0);
        match assignment.field {
            "m_Enabled" => self.disabled = assignment.is_off(),
            "m_CastShadows" => {
                self.draw = match assignment.value.integer::<i64>() {
                    Some(0) => DrawFlags::NO_SHADOW,
                    Some(3) => DrawFlags::SHADOWS_ONLY,
                    _ => DrawFlags::DEFAULT,
                }
            }
            "m_Materials" => {
                assignment.list(&mut self.materials, |it| Reference::parse(it, assignment.file))
            }
            "m_Bones" => assignment.list(&mut self.bones, object),
            "m_BlendShapeWeights" => assignment.list(&mut self.weights, |it| it.float(0.0) / 100.0),
            _ => {}
        }
    }
}
