use std::{
    fmt,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use super::{Assets, arenas::Arenas};
use crate::base::{limits::Limits, settings::Settings};
use crate::load::{
    folder::FolderLoader,
    pipeline::{Config, Pipeline},
    requester::Requester,
    workers::Workers,
};
use crate::prefab::{Prefab, loader::PrefabLoader, rules::SharedRules};
use crate::scene::SceneBundle;
use crate::source::{Source, mounts::Mounts};
use crate::store::id::Salt;

/// Chooses what cannot change once an [`Assets`] runs.
#[derive(Default)]
#[must_use]
pub struct AssetsBuilder {
    mounts: Mounts,
    pub(crate) config: Config,
    workers: Option<usize>,
}

impl AssetsBuilder {
    /// Serves `name://path` from `source`; the name `""` serves plain paths. A source is laid over
    /// earlier ones of the same name: its files win, and theirs show where it has none.
    pub fn source(self, name: &str, source: impl Source) -> Self {
        self.mounts.mount(name, source);
        self
    }

    /// The number of threads that read and decode; by default one for each core. With 0, loads
    /// run within the load stage and [`Assets::block_on`], which makes tests deterministic.
    /// A browser has none, whatever is set here.
    pub fn workers(mut self, threads: usize) -> Self {
        self.workers = Some(threads);
        self
    }

    /// The sizes past which input is refused.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.config.limits = limits;
        self
    }

    /// Decompresses the Oodle blocks in Unreal 5 assets, in place of the `oodle` feature's decoder.
    /// `decompress` gets one block, which may be damaged, and must fill all of the output.
    #[cfg(feature = "unreal")]
    pub fn oodle(
        mut self,
        decompress: impl Fn(&[u8], &mut [u8]) -> crate::base::error::Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.config.oodle = Some(Box::new(decompress));
        self
    }

    /// Settings for every load. A request's own take their place, field by field.
    pub fn settings(mut self, settings: &impl Settings) -> Self {
        fn key_of<S: Settings>(_: &S) -> &'static str {
            S::KEY
        }
        self.config.settings = self.config.settings.with(settings);
        self.config.settings_keys.push(key_of(settings));
        self
    }

    /// Whether to look for [`Sidecar`](crate::source::Sidecar)s, as is the default. Without them,
    /// only the ids of packs and projects resolve.
    pub fn sidecars(mut self, look: bool) -> Self {
        self.config.ignore_sidecars = !look;
        self
    }

    /// Starts the workers.
    pub fn build(self) -> Assets {
        static BUILT: AtomicU64 = AtomicU64::new(1);
        let threads = self.workers.unwrap_or_else(crate::platform::threads::core_count);
        let salt = Salt::unique();
        let rules = SharedRules::default();
        if crate::scene::saved::HAS_SCENES {
            crate::prefab::instance::changes::baseline::add_scene_rules(&mut rules.write());
        }
        let pipeline = Pipeline::new(salt, self.config, self.mounts, (2 * threads).max(16));
        {
            let registry = &mut *pipeline.registry.write();
            crate::formats::register(registry);
            registry.add_loader(FolderLoader);
            registry.add_loader(PrefabLoader(rules.clone()));
            registry.guess_as::<SceneBundle, Prefab>();
            registry.mark_built_in();
        }
        Assets {
            workers: Workers::start(&pipeline, threads),
            requester: Requester(pipeline),
            arenas: Arenas::new(salt),
            readers: Default::default(),
            waiting_for_dependencies: Default::default(),
            callbacks: Default::default(),
            cache_budget: None,
            added_events: Default::default(),
            uploads: Default::default(),
            restored_edits: Default::default(),
            staged: Default::default(),
            #[cfg(feature = "watch")]
            watcher: Default::default(),
            rules,
            saved_types: Default::default(),
            serial: BUILT.fetch_add(1, Relaxed),
        }
    }
}

impl fmt::Debug for AssetsBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AssetsBuilder").field("workers", &self.workers).finish_non_exhaustive()
    }
}
