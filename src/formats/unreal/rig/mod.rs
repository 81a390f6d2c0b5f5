//! Skeletons, skeletal meshes and their animations.

mod clips;
mod levels;
mod sequence;

pub(super) use self::clips::Animations;
use super::{
    Importer,
    content::{Export, Reference},
    mesh::{self, Model, collision},
    package::{ObjectIndex, Package},
    pose::SPACE,
    version::*,
};
use crate::base::{
    budget::Budget,
    error::{Error, Result},
    hash::{FastMap, FastSet},
    pose::LocalPose,
};
use crate::import::{numbers::unit_rotation, reader::Reader};
use crate::scene::{Collider, OmissionKind};

#[derive(Clone)]
pub(super) struct Bone {
    pub name: String,
    pub parent: Option<usize>,
    pub pose: LocalPose,
    pub colliders: Vec<Collider>,
}

impl Importer<'_> {
    /// A skeleton, as a model that draws nothing.
    pub(super) fn skeleton_model(&mut self, asset: &Export) -> Result<Model> {
        let budget = self.context.budget();
        let bones = read_bones(&asset.package, &mut asset.read()?.rest, budget)?;
        Ok(Model {
            bones,
            sockets: mesh::sockets(asset, budget)?,
            ..Model::new(&asset.name(), vec![])
        })
    }

    pub(super) async fn skeletal_mesh(&mut self, asset: &Export) -> Result<Model> {
        let (package, mut object) = (&*asset.package, asset.read()?);
        if !package.has(VERTICES_IN_SECTIONS) {
            return Err(Error::unsupported("skeletal meshes from before 4.13; save it again"));
        }
        let budget = self.context.budget();
        let _strip_flags = object.rest.take(2)?;
        let _bounds = object.rest.reals::<7>(package.version >= WIDE_VECTORS)?;
        let slots = object.rest.list(|slot| read_slot(package, slot))?;
        let bones = read_bones(package, &mut object.rest, budget)?;
        let warnings = &mut self.builder.warnings;
        let levels = levels::read(asset, &object, bones.len(), budget, warnings)?;
        let mut model = Model {
            materials: slots.into_iter().map(|it| asset.reference(it)).collect(),
            bones,
            sockets: mesh::sockets(asset, budget)?,
            ..Model::new(&object.name, levels)
        };
        if !object.properties.objects("MeshClothingAssets").is_empty() {
            warnings.seen(OmissionKind::Physics, "cloth is not simulated", &model.name);
        }
        let linked = |name| object.properties.get(name).and_then(|it| asset.reference(it));
        if linked("PostProcessAnimBlueprint").is_some() {
            warnings.seen(OmissionKind::Animation, "animation blueprints are not run", &model.name);
        }
        if let Some(skeleton) = linked("Skeleton") {
            let sockets =
                self.files.open(&skeleton).await.and_then(|it| mesh::sockets(&it, budget));
            model.sockets.extend(
                self.builder
                    .warnings
                    .tolerate_unseen("the skeleton's sockets", sockets)?
                    .unwrap_or_default(),
            );
        }
        if let Some(physics) = linked("PhysicsAsset") {
            let added = self.add_bodies(&physics, &mut model.bones).await;
            self.builder.warnings.tolerate_unseen("the mesh's collision", added)?;
        }
        Ok(model)
    }

    /// Gives `bones` the shapes of a physics asset.
    async fn add_bodies(&mut self, physics: &Reference, bones: &mut [Bone]) -> Result<()> {
        let asset = self.files.open(physics).await?;
        let warnings = &mut self.builder.warnings;
        let by_name: FastMap<_, _> =
            bones.iter().map(|it| it.name.to_lowercase()).zip(0..).collect();
        let properties = asset.read()?.properties;
        let mut seen = FastSet::default();
        for body in properties.objects("SkeletalBodySetups") {
            if body <= 0 || !seen.insert(body) {
                continue;
            }
            let body = asset.at(body);
            let setup = body.read()?.properties;
            let name = setup.name("BoneName").unwrap_or_default().to_lowercase();
            if let Some(&bone) = by_name.get::<String>(&name) {
                let bone: &mut Bone = &mut bones[bone];
                bone.colliders = collision::simple_shapes(&setup, self.context.budget(), warnings)?;
            }
        }
        if !properties.objects("ConstraintSetup").is_empty() {
            warnings.unseen(
                OmissionKind::Physics,
                "the joints of physics assets are left out",
                asset.name(),
            );
        }
        Ok(())
    }
}

/// Reads a material slot, and returns its material.
fn read_slot(package: &Package, slot: &mut Reader) -> Result<ObjectIndex> {
    let material = slot.read()?;
    if package.has(NAMED_SLOTS) {
        let _name = slot.take(8)?;
        let has_imported_name = !package.has(SLOT_NAME_FLAG) || slot.bool()?;
        slot.skip_if(has_imported_name, 8)?;
    } else {
        let _casts_shadow = slot.bool()?;
        slot.skip_if(package.has(TANGENT_FLAG), 4)?;
    }
    slot.skip_if(package.has(SLOT_DENSITIES), 24)?;
    slot.skip_if(package.has(SLOT_OVERLAYS), 4)?;
    Ok(material)
}

/// Reads a reference skeleton.
fn read_bones(package: &Package, reader: &mut Reader, budget: &Budget) -> Result<Vec<Bone>> {
    let mut read = || {
        let mut count = 0;
        let mut bones = reader.list(|reader| {
            let name = package.name(reader)?.into_owned();
            budget.spend(1, size_of::<Bone>() + name.len())?;
            let parent = usize::try_from(reader.read::<i32>()?).ok();
            let _name_for_export = reader.string()?;
            if parent.is_some_and(|parent| parent >= count) {
                return Err(Error::malformed(format_args!(
                    "bone {name:?} comes before its parent"
                )));
            }
            count += 1;
            Ok(Bone { name, parent, pose: LocalPose::IDENTITY, colliders: Vec::new() })
        })?;
        if reader.u32()? as usize != bones.len() {
            return Err(Error::malformed("its bones and their poses differ in number"));
        }
        let wide = package.version >= WIDE_VECTORS;
        for bone in &mut bones {
            let rotation = unit_rotation(reader.reals(wide)?);
            let translation = reader.reals(wide)?;
            bone.pose = SPACE.pose(LocalPose::from_trs(translation, rotation, reader.reals(wide)?));
        }
        let _indices_by_name = reader.counted(12)?;
        Ok(bones)
    };
    read().map_err(|error: Error| error.context("skeleton"))
}
