//! From the plain data of a scene's file to changes, which name entities and handles.

use std::sync::Arc;

use hecs::Entity;

use crate::assets::{Assets, restored_edits::RestoredEdit};
use crate::base::{
    error::Result,
    exact_json::Reader,
    hash::FastMap,
    pose::{LocalPose, Transform64},
};
use crate::formats::saved::embedded::{Decoded, decode_all};
use crate::load::record::AssetKey;
use crate::prefab::{
    Prefab,
    components::{Animator, Flat, Name, Overrides, SGMesh},
    instance::changes::{
        Change, Changes, NodeChanges, Parent, Playing, ShadedPatch, paths::Target,
        saved_type::SavedValue,
    },
    model::{Home, Model},
};
use crate::scene::{
    Clip, ColliderShape, Geometry, Material, SavedScene, SceneBundle, Skin, Texture,
    saved::{
        assets::{AssetRef, EmbeddedAsset, EmbeddedModel},
        entity::{Anchor, Part, SavedEntity, SavedOverrides},
        patch::Patched,
    },
};
use crate::source::bytes::Bytes;
use crate::store::{Asset, Handle, UntypedHandle};

/// One spawning or placing of a scene.
pub(crate) struct FromFile<'a> {
    assets: &'a Assets,
    /// The entity for each of the scene's.
    entity_at: &'a dyn Fn(usize) -> Entity,
    /// The scene's own assets.
    embedded: Vec<Option<UntypedHandle>>,
    /// Those of them that are colliders' shapes, and so have no handle, by their indices.
    shapes: FastMap<usize, ColliderShape>,
    /// Keeps the files' assets loaded that the scene edits, so that the edits last.
    edited: Option<UntypedHandle>,
}

impl<'a> FromFile<'a> {
    /// Adds the embedded assets to `assets`. The scene's edits of files' assets replace the game's.
    pub fn new(
        assets: &'a Assets,
        embedded: &[EmbeddedAsset],
        entity_at: &'a dyn Fn(usize) -> Entity,
    ) -> Self {
        Self::with_assets(assets, embedded, entity_at, true)
    }

    fn with_assets(
        assets: &'a Assets,
        list: &[EmbeddedAsset],
        entity_at: &'a dyn Fn(usize) -> Entity,
        replaces_edits: bool,
    ) -> Self {
        let (embedded, shapes, edited) = Default::default();
        let mut file = Self { assets, entity_at, embedded, shapes, edited };
        // Reading the scene has checked them, so only lower limits than it had can refuse them.
        if let Err(error) = file.add_embedded(list, replaces_edits) {
            log::error!("the assets in a saved scene: {error}");
        }
        file
    }

    /// It is read for each placement, so its edits leave those of the game alone.
    pub fn of_placed_scene(
        assets: &'a Assets,
        scene: &Prefab,
        entity_at: &'a dyn Fn(usize) -> Entity,
    ) -> Self {
        let json = scene.extras().extension(SavedScene::ASSETS_EXTENSION).ok().flatten();
        let read = |json| serde::Deserialize::deserialize(Reader::new(&json, &[])).ok();
        let embedded: Vec<_> = json.and_then(read).unwrap_or_default();
        Self::with_assets(assets, &embedded, entity_at, false)
    }

    fn add_embedded(&mut self, embedded: &[EmbeddedAsset], replaces_edits: bool) -> Result<()> {
        let (assets, mut edited) = (self.assets, Vec::new());
        // The parts of models, by the addresses of their values.
        let mut parts = FastMap::default();
        fn add<T: Asset>(
            assets: &Assets,
            parts: &mut FastMap<usize, UntypedHandle>,
            value: Arc<T>,
        ) -> UntypedHandle {
            let address = Arc::as_ptr(&value).addr();
            let handle = UntypedHandle::from(assets.add_shared(value, Vec::new()));
            parts.insert(address, handle.clone());
            handle
        }
        for decoded in decode_all(embedded, &assets.0.config.limits)? {
            let handle = match decoded {
                Decoded::Texture(texture) => add(assets, &mut parts, texture),
                Decoded::Geometry(geometry) => add(assets, &mut parts, geometry),
                Decoded::Skin(skin) => add(assets, &mut parts, skin),
                Decoded::Clip(clip) => add(assets, &mut parts, clip),
                Decoded::Graph(graph) => add(assets, &mut parts, Arc::new(graph)),
                Decoded::Shape(shape) => {
                    self.shapes.insert(self.embedded.len(), shape.clone());
                    self.embedded.push(None);
                    continue;
                }
                Decoded::Material(material) => {
                    let material = material.map_textures(|texture| self.load(texture));
                    let textures = material.textures.iter().map(|it| it.texture.clone().into());
                    let textures = textures.collect();
                    assets.add_shared(Arc::new(material), textures).into()
                }
                Decoded::Model(model, bundle) => self.add_model(model, &bundle, &parts)?.into(),
                Decoded::Edit(of, value) => {
                    edited.extend(self.add_edit(of, value, replaces_edits));
                    self.embedded.push(None);
                    continue;
                }
            };
            self.embedded.push(Some(handle));
        }
        if !edited.is_empty() {
            self.edited = Some(assets.add_shared(Arc::<Bytes>::default(), edited).into());
        }
        Ok(())
    }

    /// Requests the asset `of` a file, which is to get the embedded `value`, and returns it.
    fn add_edit(&self, of: &AssetRef, value: usize, replaces_edits: bool) -> Option<UntypedHandle> {
        let id = self.embedded.get(value)?.as_ref()?.id();
        let asset = match () {
            () if id.typed::<Material>().is_some() => self.load::<Material>(of).into(),
            () if id.typed::<Texture>().is_some() => self.load::<Texture>(of).into(),
            () if id.typed::<Geometry>().is_some() => self.load::<Geometry>(of).into(),
            () if id.typed::<Skin>().is_some() => self.load::<Skin>(of).into(),
            () => UntypedHandle::from(self.load::<Clip>(of)),
        };
        let value = self.assets.0.table.lock().value(id)?.clone();
        let edit = RestoredEdit { asset: asset.clone(), value, replaces_edits };
        self.assets.restored_edits.lock().push(edit);
        Some(asset)
    }

    fn add_model(
        &self,
        saved: &EmbeddedModel,
        bundle: &SceneBundle,
        parts: &FastMap<usize, UntypedHandle>,
    ) -> Result<Handle<Prefab>> {
        let textures =
            saved.textures.iter().map(|(name, texture)| (name.clone(), self.load(texture)));
        let mut model = Model::with_materials(
            bundle,
            &Home::Memory(self.assets, parts),
            textures.collect(),
            saved.materials.iter().map(|material| self.load(material)).collect(),
            saved.default_material.as_ref().map(|material| self.load(material)),
        );
        model.environment = saved.environment.as_ref().map(|it| it.with_cube(self.load(&it.cube)));
        self.assets.add_model(model)
    }

    fn load<T: Asset>(&self, asset: &AssetRef) -> Handle<T> {
        match asset {
            AssetRef::Path(path) => self.assets.load(path),
            AssetRef::WithSettings { path, settings } => {
                let key = AssetKey { path: path.clone(), settings: settings.clone() };
                self.assets.load(key.into_request())
            }
            AssetRef::Embedded(index) => {
                let handle = self.embedded.get(*index).and_then(|handle| handle.as_ref()?.typed());
                handle.unwrap_or_else(|| self.assets.reserve())
            }
        }
    }

    fn target(&self, anchor: &Anchor) -> Target {
        match anchor.entity {
            Some(index) => Target { entity: (self.entity_at)(index), path: anchor.node.clone() },
            None => Target::entity(Entity::DANGLING),
        }
    }

    /// All that an entity has, and the changes to its nodes.
    pub fn entity(&self, saved: &SavedEntity) -> (Changes, Vec<NodeChanges>) {
        let mut own = self.changes(saved);
        own.held.extend(self.edited.clone());
        let whole = saved.whole_pose().unwrap_or_default();
        let local = LocalPose::from_patch(&saved.local, Some(&whole));
        if saved.parent.is_some() {
            own.local = Change::to(&local);
        } else if !saved.without.contains(&Part::Pose) {
            let pose = Transform64(local.unwrap_or_default().to_affine());
            own.local = Change::Same;
            own.world_pose = Change::Set(saved.world_pose.or(saved.matrix).unwrap_or(pose));
        }
        let node = |node: &SavedEntity| NodeChanges {
            path: node.path.clone(),
            changes: self.changes(node),
        };
        (own, saved.nodes.iter().map(node).collect())
    }

    fn changes(&self, saved: &SavedEntity) -> Changes {
        fn change<P>(saved: &SavedEntity, part: Part, value: Option<P>) -> Change<P> {
            match value {
                Some(value) => Change::Set(value),
                None if saved.without.contains(&part) => Change::Removed,
                None => Change::Same,
            }
        }
        let mut held = Vec::new();
        fn hold<T: Asset>(
            held: &mut Vec<UntypedHandle>,
            handle: Handle<T>,
        ) -> crate::store::AssetId<T> {
            held.push(handle.clone().into());
            handle.id()
        }
        let geometry = saved.geometry.as_ref().map(|it| hold(&mut held, self.load(it)));
        let material = saved.material.as_ref().map(|it| hold(&mut held, self.load(it)));
        let shaded = (geometry.is_some() || material.is_some())
            .then_some(ShadedPatch { geometry, material });
        let skin = saved
            .skin
            .as_ref()
            .map(|(skin, placement)| (hold(&mut held, self.load(skin)), self.target(placement)));
        let parent = saved.parent.as_ref();
        let parent =
            parent.map(|it| Parent { target: self.target(it), socket: saved.socket.clone() });
        let animator = saved.animator.as_ref().map(|animator| {
            Playing(Animator::from_saved(
                animator,
                |clip| self.load(clip),
                |graph| self.load(graph),
            ))
        });
        let local = match saved.whole_pose() {
            Some(whole) => Change::to(&LocalPose::from_patch(&saved.local, Some(&whole))),
            None => change(
                saved,
                Part::Parent,
                Some(saved.local).filter(|it| *it != Default::default()),
            ),
        };
        let mut colliders = saved.colliders.clone();
        for collider in colliders.iter_mut().flat_map(|all| all.each_mut()) {
            if let Some(index) = collider.asset.take() {
                collider.shape = self.shapes.get(&index).cloned();
            }
        }
        let mut changes = Changes {
            despawned: saved.removed,
            name: change(saved, Part::Name, saved.name.as_deref().map(Name::new)),
            parent: change(saved, Part::Parent, parent),
            local,
            world_pose: saved.world_pose.map_or(Change::Same, Change::Set),
            weights: change(saved, Part::Weights, saved.weights.clone()),
            shaded: change(saved, Part::Geometry, shaded),
            skin: change(saved, Part::Skin, skin),
            light: change(saved, Part::Light, saved.light),
            camera: change(saved, Part::Camera, saved.camera),
            colliders: change(saved, Part::Colliders, colliders),
            extras: change(saved, Part::Extras, saved.extras.clone()),
            flat: change(saved, Part::Flat, saved.flat.then_some(Flat)),
            visibility: change(saved, Part::Visibility, saved.visibility),
            draw_flags: change(saved, Part::DrawFlags, saved.draw_flags),
            instance_data: change(saved, Part::InstanceData, saved.instance_data),
            model: change(saved, Part::Model, self.model(saved)),
            overrides: change(
                saved,
                Part::Overrides,
                saved.overrides.as_ref().map(|it| self.overrides(it)),
            ),
            animator: change(saved, Part::Animator, animator),
            components: saved.without_components.iter().map(|key| (key.clone(), None)).collect(),
            held,
        };
        for (key, json) in &saved.components {
            let anchors = saved.references.get(key).into_iter().flatten();
            let value = SavedValue {
                json: json.clone(),
                entities: anchors.map(|it| self.target(it)).collect(),
            };
            changes.components.insert(key.clone(), Some(value));
        }
        changes
    }

    fn model(&self, saved: &SavedEntity) -> Option<SGMesh> {
        let (path, settings) = match saved.model.as_ref()? {
            AssetRef::Path(path) => (path, &saved.settings),
            AssetRef::WithSettings { path, settings } => (path, settings),
            embedded => return Some(self.load(embedded).into()),
        };
        Some(SGMesh::of_key(AssetKey { path: path.clone(), settings: settings.clone() }))
    }

    fn overrides(&self, saved: &SavedOverrides) -> Overrides {
        let load = |list: &[(String, AssetRef)]| {
            list.iter().map(|(name, material)| (name.clone(), self.load(material))).collect()
        };
        Overrides {
            variant: saved.variant.clone(),
            materials: load(&saved.materials),
            node_materials: load(&saved.node_materials),
            hidden: saved.hidden.clone(),
            shown: saved.shown.clone(),
        }
    }
}
