//! From changes, which name entities and handles, to the plain data of a scene's file.

use hecs::{Entity, World};

use super::{
    capture::{CapturedEntity, CapturedNode, NodeSlots},
    edits::add_edits,
    embed::AssetNames,
};
use crate::assets::Assets;
use crate::base::{
    error::{Error, Result},
    hash::FastMap,
    pose::{LocalPose, Transform64},
};
use crate::prefab::{
    components::{Overrides, SGMesh, sg_mesh::ModelRef},
    instance::changes::{Change, Changes, paths::Target, saved_type::SavedTypes},
};
use crate::scene::{
    Material, SavedScene,
    saved::{
        assets::AssetRef,
        entity::{Anchor, Part, SavedEntity, SavedOverrides},
        patch::Patched,
    },
};
use crate::store::Handle;

pub(super) struct ToFile<'a> {
    world: &'a World,
    types: &'a SavedTypes,
    assets: AssetNames<'a>,
    /// Each saved entity's place in the file.
    numbers: FastMap<Entity, usize>,
    slots: &'a NodeSlots,
}

impl<'a> ToFile<'a> {
    pub fn new(
        world: &'a World,
        assets: &'a Assets,
        types: &'a SavedTypes,
        entities: &[CapturedEntity],
        slots: &'a NodeSlots,
    ) -> Self {
        let numbers = entities.iter().enumerate().map(|(i, each)| (each.entity, i)).collect();
        Self { world, types, assets: AssetNames::new(assets), numbers, slots }
    }

    pub fn scene(mut self, captured: &[CapturedEntity]) -> Result<SavedScene> {
        let entities = captured.iter().map(|each| {
            self.entity(each).map_err(|error| error.context(format_args!("{:?}", each.entity)))
        });
        let mut scene =
            SavedScene { entities: entities.collect::<Result<_>>()?, assets: Vec::new() };
        add_edits(&mut scene, self.assets).map(|()| scene)
    }

    fn entity(&mut self, captured: &CapturedEntity) -> Result<SavedEntity> {
        let mut saved = self.changes(captured.entity, &captured.changes)?;
        if let Some(record) = &captured.placed_directly {
            let model = self.assets.prefab(&record.prefab)?;
            set_model(&mut saved, model);
        }
        // An entity has all of a pose, and the file has shorter ways to say so.
        let local = LocalPose::from_patch(&std::mem::take(&mut saved.local), None);
        saved.without.clear();
        if saved.parent.is_some() {
            saved.pose = local;
        } else if let Some(pose) = saved.world_pose.take() {
            match LocalPose::from_affine(pose.0) {
                local if local.to_affine() == pose.0 => saved.pose = Some(local),
                _ => saved.matrix = Some(pose),
            }
        } else {
            saved.without.push(Part::Pose);
        }
        saved.pose.take_if(|pose| *pose == LocalPose::IDENTITY);
        for CapturedNode { placement, path, entity, changes } in &captured.nodes {
            let path = self.anchor(&Target { entity: *placement, path: path.clone() }).node;
            saved.nodes.push(SavedEntity { path, ..self.changes(*entity, changes)? });
        }
        Ok(saved)
    }

    /// It names no entity if the target is gone, or is not saved.
    fn anchor(&self, target: &Target) -> Anchor {
        let (mut entity, mut node) = (target.entity, target.path.clone());
        while let Some((record, slot)) = self.slots.get(&entity) {
            node = record.tree().path_through(*slot, &node);
            entity = record.root;
        }
        let entity = self.numbers.get(&entity).copied();
        Anchor { entity, node: if entity.is_some() { node } else { Vec::new() } }
    }

    fn changes(&mut self, entity: Entity, changes: &Changes) -> Result<SavedEntity> {
        // No `..` in this pattern: a component that is added must be saved.
        let Changes {
            despawned,
            name,
            parent,
            local,
            world_pose,
            weights,
            shaded,
            skin,
            light,
            camera,
            colliders,
            extras,
            model,
            flat,
            visibility,
            draw_flags,
            instance_data,
            overrides,
            animator,
            components,
            held: _,
        } = changes;
        let mut without = Vec::new();
        let mut saved = SavedEntity {
            removed: *despawned,
            flat: given(flat, Part::Flat, &mut without).is_some(),
            visibility: given(visibility, Part::Visibility, &mut without).copied(),
            draw_flags: given(draw_flags, Part::DrawFlags, &mut without).copied(),
            instance_data: given(instance_data, Part::InstanceData, &mut without).copied(),
            name: given(name, Part::Name, &mut without).map(|name| name.to_string()),
            local: local.set().copied().unwrap_or_default(),
            world_pose: world_pose.set().copied(),
            weights: given(weights, Part::Weights, &mut without).cloned(),
            light: given(light, Part::Light, &mut without).copied(),
            camera: given(camera, Part::Camera, &mut without).copied(),
            colliders: given(colliders, Part::Colliders, &mut without).cloned(),
            extras: given(extras, Part::Extras, &mut without).cloned(),
            ..SavedEntity::default()
        };
        for collider in saved.colliders.iter_mut().flat_map(|all| all.each_mut()) {
            if let Some(shape) = &collider.shape {
                collider.asset = self.assets.shape(shape)?;
                collider.shape.take_if(|_| collider.asset.is_some());
            }
        }
        if let Some(parent) = given(parent, Part::Parent, &mut without) {
            let anchor = self.anchor(&parent.target);
            if anchor.entity.is_some() || !self.world.contains(parent.target.entity) {
                saved.parent = Some(anchor);
                saved.socket = parent.socket.clone();
            } else {
                // Its parent is not saved, so it is saved where it stands.
                without.push(Part::Parent);
                saved.local = Default::default();
                let pose = self.world.get::<&Transform64>(entity).map(|pose| *pose);
                saved.world_pose = Some(pose.unwrap_or_default());
            }
        }
        if let Some(shaded) = given(shaded, Part::Geometry, &mut without) {
            let (geometry, material) =
                (shaded.geometry.map(Into::into), shaded.material.map(Into::into));
            if geometry.into_iter().chain(material).any(|id| self.assets.was_freed(id)) {
                without.push(Part::Geometry);
            } else {
                saved.geometry = geometry.map(|id| self.assets.name(id)).transpose()?;
                saved.material = material.map(|id| self.assets.name(id)).transpose()?;
            }
        }
        match given(skin, Part::Skin, &mut without) {
            Some((skin, _)) if self.assets.was_freed(skin.untyped()) => without.push(Part::Skin),
            Some((skin, placement)) => {
                saved.skin = Some((self.assets.name(skin.untyped())?, self.anchor(placement)));
            }
            None => {}
        }
        match given(model, Part::Model, &mut without).map(SGMesh::model) {
            Some(ModelRef::Key(key)) => set_model(&mut saved, key.as_ref().clone().into()),
            Some(ModelRef::Handle(model)) => set_model(&mut saved, self.assets.name(model.into())?),
            None => {}
        }
        if let Some(overrides) = given(overrides, Part::Overrides, &mut without) {
            saved.overrides = Some(self.overrides(overrides)?);
        }
        if let Some(playing) = given(animator, Part::Animator, &mut without) {
            saved.animator = Some(playing.0.to_saved(|id| self.assets.name(id))?);
        }
        saved.without = without;

        for (key, value) in components {
            let Some(value) = value else {
                saved.without_components.push(key.clone());
                continue;
            };
            if let Some(saved_type) = self.types.get(key)
                && self.world.entity(entity).is_ok_and(|entity| saved_type.is_on(entity))
                && let Err(error) = saved_type.normalize(value)
            {
                let cause = format_args!("component {key:?} would not be read back: {error}");
                return Err(Error::malformed(cause));
            }
            saved.components.insert(key.clone(), value.json.clone());
            if !value.entities.is_empty() {
                let anchors = value.entities.iter().map(|target| self.anchor(target));
                saved.references.insert(key.clone(), anchors.collect());
            }
        }
        Ok(saved)
    }

    fn overrides(&mut self, overrides: &Overrides) -> Result<SavedOverrides> {
        let mut named = |list: &[(String, Handle<Material>)]| {
            let entry = |(name, material): &(String, _)| {
                Ok((name.clone(), self.assets.name(Handle::id(material).untyped())?))
            };
            list.iter().map(entry).collect::<Result<_>>()
        };
        let Overrides { variant, materials, node_materials, hidden, shown } = overrides;
        Ok(SavedOverrides {
            variant: variant.clone(),
            materials: named(materials)?,
            node_materials: named(node_materials)?,
            hidden: hidden.clone(),
            shown: shown.clone(),
        })
    }
}

/// The new value, if there is one. A removal is added to `without`.
fn given<'a, P>(change: &'a Change<P>, part: Part, without: &mut Vec<Part>) -> Option<&'a P> {
    if let Change::Removed = change {
        without.push(part);
    }
    change.set()
}

/// A model's settings stand beside it.
fn set_model(saved: &mut SavedEntity, model: AssetRef) {
    saved.model = Some(match model {
        AssetRef::WithSettings { path, settings } => {
            saved.settings = settings;
            AssetRef::Path(path)
        }
        other => other,
    });
}
