//! Loading a model and those that it nests, and joining them into one bundle.

use std::{collections::BTreeSet, rc::Rc};

use super::{
    graft::{Source, graft, without_extensions},
    saved,
};
use crate::assets::Assets;
use crate::base::{budget::Budget, error::Result, hash::FastMap, path::AssetPath};
use crate::formats::gltf::write::reshape::prepare;
use crate::import::{Warnings, hierarchy::SceneStack};
use crate::load::{record::AssetKey, request::Request};
use crate::scene::{Scene, SceneBundle, SceneTexture};
use crate::source::{bytes::Bytes, inputs::Inputs};
use crate::store::{Asset, Handle};

pub(super) struct Gatherer<'a> {
    pub assets: &'a mut Assets,
    pub budget: Budget,
    /// Each with its own nested models inside it.
    sources: FastMap<AssetKey, Result<Rc<Source>>>,
    stack: SceneStack,
    /// All that have been read.
    files: BTreeSet<AssetPath>,
}

fn file_of(key: &AssetKey) -> AssetKey {
    key.at(key.path.with_label(""))
}

impl<'a> Gatherer<'a> {
    pub fn new(assets: &'a mut Assets) -> Self {
        let budget = Budget::new(assets.0.config.limits);
        let (sources, stack, files) = Default::default();
        Self { assets, budget, sources, stack, files }
    }

    /// Waits for an asset, and notes its files.
    pub fn load<T: Asset>(&mut self, request: impl Into<Request>) -> Result<Handle<T>> {
        let handle = self.assets.load::<T>(request);
        self.wait_for(&handle).map(|()| handle)
    }

    pub fn wait_for<T: Asset>(&mut self, handle: &Handle<T>) -> Result<()> {
        let loaded = self.assets.block_on(handle);
        self.files.extend(self.assets.files_of(handle.untyped().id()));
        loaded
    }

    /// The whole model that `key` names, or the part that its label does.
    pub fn selection(&mut self, key: &AssetKey) -> Result<SceneBundle> {
        let whole = self.whole(&file_of(key))?;
        let Some(label) = key.path.label() else { return Ok(whole) };
        let source = Source::new(whole);
        let SceneBundle { extras, environment, default_scene, .. } = &source.bundle;
        let mut part = SceneBundle { extras: extras.clone(), ..SceneBundle::default() };
        let mut warnings = Warnings::default();
        warnings.add_of_model(key.path.file(), &source.bundle);
        let mut imports = Default::default();
        let roots = graft(
            &mut part,
            None,
            (&source, Some(label)),
            &mut imports,
            &mut warnings,
            &self.budget,
        )?;
        part.scenes.push(Scene { roots, ..Scene::default() });
        part.environment =
            environment.clone().filter(|_| source.scene(label) == Some(*default_scene));
        part.extras = without_extensions(&part.extras, &mut warnings);
        warnings.append_to(&mut part);
        Ok(part)
    }

    fn whole(&mut self, file: &AssetKey) -> Result<SceneBundle> {
        self.stack.push(&file.path, &self.budget.limits)?;
        let loaded = self.load::<SceneBundle>(file.clone().into_request());
        let bundle = loaded.and_then(|handle| self.flattened(self.assets[&handle].clone()));
        self.stack.pop();
        bundle
    }

    fn source(&mut self, file: &AssetKey) -> Result<Rc<Source>> {
        if !self.sources.contains_key(file) {
            let source = self.whole(file).map(|bundle| Rc::new(Source::new(bundle)));
            self.sources.insert(file.clone(), source);
        }
        self.sources[file].clone()
    }

    /// `bundle`, with the nodes of each model that it nests below the node that names it.
    pub fn flattened(&mut self, mut bundle: SceneBundle) -> Result<SceneBundle> {
        self.files
            .extend(bundle.textures.iter().filter_map(|it| Some(it.origin.as_ref()?.0.clone())));
        prepare(&mut bundle, &self.budget)?;
        let entities = saved::take_entities(&mut bundle)?;
        let mut warnings = Warnings::default();
        let mut imports = FastMap::default();
        let own_nodes = bundle.nodes.len();
        for host in 0..own_nodes {
            let plain = bundle.nodes[host].model.take().map(|path| Request::new(path).key);
            let Some(key) = plain.or_else(|| saved::model_of(entities.get(&host)?)) else {
                continue;
            };
            let file = file_of(&key);
            let grafted = self.source(&file).and_then(|source| {
                let imports = imports.entry(file).or_insert_with(|| {
                    warnings.add_of_model(key.path.file(), &source.bundle);
                    source.name_what_nesting_loses(key.path.file(), &mut warnings);
                    Default::default()
                });
                let part = (&*source, key.path.label());
                graft(&mut bundle, Some(host), part, imports, &mut warnings, &self.budget)
            });
            warnings.tolerate(format_args!("the nested model {}", key.path), grafted)?;
        }
        saved::apply((&entities, own_nodes), &mut bundle, self, &mut warnings)?;
        warnings.append_to(&mut bundle);
        Ok(bundle)
    }

    /// The image file that `texture` was decoded from, if that can still be read.
    pub fn image_file(&mut self, texture: &SceneTexture) -> Option<Bytes> {
        if let Some((file, _)) = &texture.encoded {
            return Some(Bytes::from_owner(file.clone()));
        }
        let handle = self.load::<Bytes>(&texture.origin.as_ref()?.0).ok()?;
        Some(self.assets[&handle].clone())
    }

    /// The files on disk that have been read, and the packs, projects and archives that are mounted.
    pub fn inputs(self) -> Inputs {
        let mut inputs = Inputs { folders: Vec::new(), ..Inputs::of_sources(self.assets) };
        for (source, folder) in self.assets.0.mounts.local_folders() {
            let folder = crate::platform::paths::absolute(&folder);
            let own = self.files.iter().filter(|file| file.source().unwrap_or_default() == source);
            inputs.files.extend(own.map(|file| folder.join(file.file())));
        }
        inputs
    }
}
