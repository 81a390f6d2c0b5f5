//! The game's side: a world with the model placed in it.

use std::path::{Path, PathBuf};

use hecs_assets::{hecs::World, scene::TextureSettings, source::FolderSource, *};

use crate::{Outcome, gpu::Gpu, options::Options, orbit::Orbit, renderer};

pub struct Stage {
    pub world: World,
    pub assets: Assets,
    pub orbit: Orbit,
}

impl Stage {
    pub fn load(options: &Options, gpu: &Gpu) -> Outcome<Self> {
        let (root, path) = locate(&options.model, options.root.as_deref())?;
        let textures = TextureSettings::default().with_formats(renderer::block_formats(gpu));
        let mut assets =
            Assets::builder().source("", FolderSource::new(root)).settings(&textures).build();
        let model = assets.load::<Prefab>(path);
        // A part that fails, such as a nested model, leaves the rest to look at.
        if let Err(error) = assets.block_on(&model) {
            assets.get(&model).ok_or(error.clone())?;
            eprintln!("warning: {error}");
        }
        assets[&model].warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));

        let mut world = World::new();
        let place = |world: &mut World, index: usize, pose: Transform64| {
            let placement = world.spawn((SGMesh::from(model.clone()), pose));
            if let Some(clip) = &options.clip {
                let clip = clip.parse().map_or(ClipRef::Name(clip), ClipRef::Index);
                // A crowd is out of step.
                let playback = Playback::new(clip).at(options.time + 0.37 * index as f32);
                let _ = world.insert_one(placement, Animator::playing(playback));
            }
            placement
        };
        let first = place(&mut world, 0, Transform64::IDENTITY);
        systems::update_by(&mut world, &mut assets, 0.0);
        if let Some(error) = world.query_one_mut::<&Animator>(first).ok().and_then(Animator::error)
        {
            return Err(error.clone().into());
        }

        let extent = bounds(&world).map_or(glam::DVec3::ONE, |one| one.max - one.min);
        let spacing = 1.2 * extent.x.max(extent.z);
        let side = (options.count as f64).sqrt().ceil() as usize;
        for index in 1..options.count {
            let [x, z] = [index % side, index / side].map(|steps| steps as f64 * spacing);
            place(&mut world, index, Transform64::from_xyz(x, 0.0, -z));
        }
        systems::update_by(&mut world, &mut assets, 0.0);

        let all = bounds(&world).ok_or("the model has nothing to draw")?;
        let orbit = Orbit::framing(all, options);
        render::set_origin(&mut world, orbit.target);
        Ok(Self { world, assets, orbit })
    }
}

fn bounds(world: &World) -> Option<Aabb> {
    let mut instances = world.query::<&PrefabInstance>();
    instances.iter().filter_map(|instance| instance.bounds(world)).reduce(Aabb::union)
}

/// The asset root, and the model's path within it.
fn locate(model: &Path, root: Option<&Path>) -> Outcome<(PathBuf, AssetPath)> {
    let resolve =
        |path: &Path| path.canonicalize().map_err(|error| format!("{}: {error}", path.display()));
    let model = resolve(model)?;
    let root = match root {
        Some(root) => resolve(root)?,
        None => Some(resolve(Path::new("."))?)
            .filter(|here| model.starts_with(here))
            .unwrap_or(model.with_file_name("")),
    };
    let inside = model.strip_prefix(&root).map_err(|_| "the model is outside the asset root")?;
    let path = AssetPath::new("").join(inside.to_str().ok_or("the model's path is not Unicode")?);
    Ok((root, path))
}
