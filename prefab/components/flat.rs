/// Beside an [`SGMesh`](crate::SGMesh), asks for a placement with no node entities: for grass,
/// rubble and crowds. The entity gets a [`FlatInstance`](crate::FlatInstance) in place of a
/// [`PrefabInstance`](crate::PrefabInstance).
///
/// It is drawn through the [tables](crate::render::tables) only. It takes an
/// [`Animator`](crate::Animator) and [`Overrides`](crate::Overrides), carries
/// [`Socket`](crate::Socket)s, has its model's colliders, reloads and is saved. Its lights, cameras
/// and components from rules are read with [`FlatInstance::components`](crate::FlatInstance::components).
///
/// Remove the component, and the next place stage gives the entity its nodes, in the same pose. Add
/// it to an ordinary placement, and the nodes go. A placement keeps its nodes if it needs them:
/// because you have changed one, or because its model nests other models.
///
/// ```
/// # use hecs_assets::*;
/// # let mut world = hecs::World::new();
/// let fox = world.spawn((SGMesh::new("fox.glb"), Flat, Animator::playing("Run")));
/// // When the player comes near:
/// world.remove_one::<Flat>(fox)?;
/// # Ok::<(), hecs::ComponentError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flat;
