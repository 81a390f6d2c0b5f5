//! The last step of every importer: the limits, events, colliders, missing tangents, levels of detail
//! and meshlets.

use std::sync::Arc;

use super::events::add_events_of_settings;
use crate::base::{budget::Budget, error::Result, hash::FastMap};
use crate::load::{context::LoadContext, loader::Transformer};
use crate::scene::{Geometry, ModelSettings, SceneBundle};

pub(crate) struct Refine;

impl Transformer for Refine {
    type Asset = SceneBundle;

    async fn transform(
        &self,
        mut bundle: SceneBundle,
        context: &LoadContext,
    ) -> Result<SceneBundle> {
        bundle.check_growth(context.budget())?;
        // This step ran before the transformers of a packed model, and must not follow them too.
        if context.processing().is_some_and(|packed| !packed.transformers.is_empty()) {
            return Ok(bundle);
        }
        // A model that is packed with none of these can get them when it loads.
        let ModelSettings { lods, meshlets, events, colliders } =
            match context.unbaked_settings()? {
                none if none == ModelSettings::default() => none,
                _ => context.settings()?,
            };
        add_events_of_settings(&mut bundle.clips, &events)?;
        if !colliders.is_empty() {
            bundle.add_colliders_within(&colliders, &Budget::new(*context.limits()))?;
        }
        // Each geometry that has work, with the set to make tangents from and where it belongs.
        let mut jobs = Vec::new();
        let mut job_of = FastMap::default();
        let placeholder = Arc::<Geometry>::default();
        for (m, mesh) in bundle.meshes.iter_mut().enumerate() {
            for (p, primitive) in mesh.primitives.iter_mut().enumerate() {
                let uv_set = primitive.tangent_uv_set(&bundle.materials);
                let uv_set = uv_set.filter(|&set| primitive.geometry.lacks_tangents(set));
                // A stored model may have them already.
                let built =
                    !primitive.geometry.lods.is_empty() || primitive.geometry.meshlets.is_some();
                if uv_set.is_none() && (built || (lods.is_none() && meshlets.is_none())) {
                    continue;
                }
                let geometry = std::mem::replace(&mut primitive.geometry, placeholder.clone());
                let job =
                    *job_of.entry((Arc::as_ptr(&geometry).addr(), uv_set)).or_insert_with(|| {
                        jobs.push((geometry, uv_set, Vec::new()));
                        jobs.len() - 1
                    });
                jobs[job].2.push((m, p));
            }
        }
        let tangents = Budget::new(*context.limits());
        for (geometry, ..) in jobs.iter().filter(|(_, uv_set, _)| uv_set.is_some()) {
            tangents.spend(geometry.corners().len(), 16 * (1 + geometry.morph_targets.len()))?;
        }
        let tasks = jobs.into_iter().map(|(geometry, uv_set, places)| {
            let refine = async move {
                let mut geometry = Arc::unwrap_or_clone(geometry);
                if let Some(set) = uv_set {
                    geometry.generate_tangents_in_steps(set).await?;
                }
                if let Some(lods) = lods {
                    geometry.build_lods(&lods)?;
                }
                if let Some(meshlets) = meshlets {
                    geometry.build_meshlets(&meshlets)?;
                }
                Result::<_>::Ok(Arc::new(geometry))
            };
            (context.spawn_steps(refine), places)
        });
        for (task, places) in tasks.collect::<Vec<_>>() {
            let (m, p) = places[0];
            let within = format!("mesh {m}: primitive {p}");
            let geometry = task.await.map_err(|error| error.context(within))?;
            for (m, p) in places {
                bundle.meshes[m].primitives[p].geometry = geometry.clone();
            }
        }
        Ok(bundle)
    }
}
