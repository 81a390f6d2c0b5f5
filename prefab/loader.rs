//! Loading a prefab: whichever importer yields the file's bundle, then compiling it on the worker.

use std::{any::TypeId, sync::Arc};

use super::{
    Prefab,
    compile::{Selection, compile},
    components::{SGMesh, sg_mesh::ModelRef},
    model::Model,
    rules::SharedRules,
};
use crate::base::{
    error::{Error, ErrorKind, Printable, Result},
    hash::FastMap,
    near::near_names,
};
use crate::load::{context::LoadContext, loader::Loader};
use crate::scene::{Geometry, SceneBundle};

pub(crate) struct PrefabLoader(pub SharedRules);

impl Loader for PrefabLoader {
    type Asset = Prefab;

    fn extensions(&self) -> &[&str] {
        &["*"]
    }

    fn takes_labels(&self) -> bool {
        true
    }

    async fn load(&self, context: &LoadContext) -> Result<Prefab> {
        let file = context.with_own_settings(context.path().with_label(""));
        let (model, selection) = match context.path().label() {
            Some(label) => {
                // The whole is not kept: the label holds just the parts that it uses.
                let whole = context.load_value::<Prefab>(file).await?;
                let selection = select(&whole, label)?;
                let model = whole.0.model.subset(selection);
                model.parts().into_iter().for_each(|part| context.hold(part));
                (Arc::new(model), selection)
            }
            None => {
                // A prefab needs only the handles of the textures that it shares with others.
                let bundle = context.load_value(file.data_optional()).await?;
                let bundle = with_transformed_geometry(bundle, context).await?;
                (Arc::new(Model::load(bundle, context).await?), Selection::Default)
            }
        };
        let mut prefab = compile(model, selection, &self.0, context.limits())?;
        // Nested models are dependencies: they load with this one, and a cycle of them is an error.
        let mut nested = Vec::new();
        for (_, mesh) in prefab.0.columns.of::<SGMesh>() {
            if let ModelRef::Key(key) = mesh.model() {
                nested.push(context.load::<Prefab>(key.as_ref().clone().into_request()));
            }
        }
        let mut entities = 0;
        for model in nested {
            // One that fails is its node's error, unless it is past a limit.
            entities += match model.await {
                Ok(model) => model.entity_count() + model.0.nested_entities,
                Err(error) if error.kind() == ErrorKind::TooLarge => return Err(error),
                Err(_) => 0,
            };
            context.limits().check_nodes(prefab.entity_count() + entities)?;
        }
        let compiled = Arc::get_mut(&mut prefab.0).expect("it was just compiled");
        compiled.nested_entities = entities;
        compiled.origin = Some(context.with_own_settings(context.path().clone()).key);
        for warning in prefab.warnings().iter().filter(|_| context.path().label().is_none()) {
            log::warn!("{}: {}", Printable(context.path().as_str()), Printable(warning));
        }
        Ok(prefab)
    }
}

/// Transformers may move vertices, so they run before the prefab's bounds are taken.
async fn with_transformed_geometry(
    bundle: Arc<SceneBundle>,
    context: &LoadContext,
) -> Result<Arc<SceneBundle>> {
    if !context.has_transformers(TypeId::of::<Geometry>()) {
        return Ok(bundle);
    }
    let (mut changed, mut done) = (SceneBundle::clone(&bundle), FastMap::default());
    for mesh in &mut changed.meshes {
        for primitive in &mut mesh.primitives {
            let address = Arc::as_ptr(&primitive.geometry).addr();
            primitive.geometry = match done.get(&address) {
                Some(geometry) => Arc::clone(geometry),
                None => context.transform_early(Geometry::clone(&primitive.geometry)).await?,
            };
            done.insert(address, primitive.geometry.clone());
        }
    }
    Ok(Arc::new(changed))
}

fn select(whole: &Prefab, label: &str) -> Result<Selection> {
    let Model { scenes, nodes, file, .. } = &*whole.0.model;
    let numbered = |rest: &str, count| rest.parse().ok().filter(|&index: &usize| index < count);
    let scene = |rest: &str| match rest.strip_prefix('/') {
        Some(name) => file.scene_named(name),
        None => numbered(rest, scenes.len()),
    };
    let node = |rest: &str| match rest.strip_prefix('/') {
        Some(name) => whole.find(name).or_else(|| file.node_named(name)),
        None => numbered(rest, nodes.len()),
    };
    let found = label.strip_prefix("Scene").and_then(scene).map(Selection::Scene);
    found.or_else(|| label.strip_prefix("Node").and_then(node).map(Selection::Subtree)).ok_or_else(
        || {
            let near =
                if file.may_suggest() { near_labels(&whole.0.model, label) } else { String::new() };
            Error::new(
                ErrorKind::NotFound,
                format_args!("the file has no scene or node with the label {label:?}{near}"),
            )
        },
    )
}

fn near_labels(Model { scenes, nodes, .. }: &Model, label: &str) -> String {
    let label_of = |kind: &str, i: usize, name: &str| {
        if name.is_empty() { format!("{kind}{i}") } else { format!("{kind}/{name}") }
    };
    let known = scenes.iter().enumerate().map(|(i, scene)| label_of("Scene", i, &scene.name));
    let known: Vec<_> = known
        .chain(nodes.iter().enumerate().map(|(i, node)| label_of("Node", i, &node.name)))
        .collect();
    near_names(label, known.iter().map(String::as_str))
}
