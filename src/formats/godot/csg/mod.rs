//! CSG: each tree of CSG nodes becomes one mesh on its top node.

mod boolean;
mod curve;
mod solid;
mod sweep;

use std::sync::Arc;

use glam::DAffine3;

use self::{
    boolean::{Body, Evaluator, Operation},
    curve::Curve,
    solid::{Finish, Solid},
};
use super::{
    Importer,
    document::Fields,
    emit::{EmittedNodes, local_pose},
    mesh::{MeshResource, MeshSurface},
    physics::in_layers_of,
    tree::{Identity, Item, Tree},
};
use crate::base::{error::Result, hash::FastMap};
use crate::import::mesh_shapes::Fit;
use crate::scene::OmissionKind;

/// The trees of CSG nodes in a scene.
#[derive(Default)]
pub(super) struct CsgTrees {
    /// For the item of each CSG node, that of the top of its tree.
    pub tops: FastMap<usize, usize>,
    /// For each top, the items of its tree, parents first.
    members: FastMap<usize, Vec<usize>>,
    /// For each top, whether its tree only unites shapes that have colliders of their own.
    is_plain: FastMap<usize, bool>,
}

impl CsgTrees {
    pub fn of(tree: &Tree) -> Self {
        let mut trees = Self::default();
        let is_csg = |item: &Item| item.class.starts_with("CSG");
        for (index, item) in tree.items.iter().enumerate().filter(|(_, item)| is_csg(item)) {
            let top = match item.parent.filter(|&parent| is_csg(&tree.items[parent])) {
                None => Some(index),
                // A hidden node is no part of its parent's shape.
                Some(parent) => {
                    trees.tops.get(&parent).copied().filter(|_| item.flag("visible", true))
                }
            };
            let Some(top) = top else { continue };
            trees.tops.insert(index, top);
            trees.members.entry(top).or_default().push(index);
            *trees.is_plain.entry(top).or_insert(true) &= (top == index
                || item.int("operation", 0) == 0)
                && &*item.class != "CSGTorus3D"
                && item.int("mode", 0) == 0
                && !item.flag("flip_faces", false);
        }
        trees
    }

    pub fn is_plain(&self, top: usize) -> bool {
        self.is_plain[&top]
    }
}

/// For each node of a tree: what it is, and the bits of its pose in the tree.
pub(super) type TreeKey = Vec<(Identity, [u64; 12])>;

impl Importer<'_> {
    /// Gives `node` the mesh of the tree whose top is the item `top`. Other items have none.
    pub async fn add_csg(
        &mut self,
        emitted: &EmittedNodes<'_>,
        trees: &CsgTrees,
        top: usize,
        node: usize,
    ) -> Result<()> {
        let Some(members) = trees.members.get(&top) else { return Ok(()) };
        let items = &emitted.tree.items;
        let mut poses = FastMap::from_iter([(top, DAffine3::IDENTITY)]);
        for &index in &members[1..] {
            let above = items[index].parent.map_or(DAffine3::IDENTITY, |parent| poses[&parent]);
            poses.insert(index, above * local_pose(&items[index]).to_affine());
        }
        let key = members.iter().map(|index| {
            (items[*index].identity(), poses[index].to_cols_array().map(f64::to_bits))
        });
        let key = TreeKey::from_iter(key);
        // A path is a node outside the tree, which may differ between instances.
        let has_path = members.iter().any(|&index| items[index].int("mode", 0) == 2);
        let mesh = match self.csg_meshes.get(&key).filter(|_| !has_path) {
            Some(known) => known.clone(),
            None => {
                let mesh = Arc::new(self.evaluate(emitted, members, &poses).await?);
                self.builder.count_bytes(1, size_of_val(&*key))?;
                self.csg_meshes.insert(key, mesh.clone());
                mesh
            }
        };
        let item = &items[top];
        if item.flag("use_collision", false) && !trees.is_plain(top) {
            let geometries = mesh.parts.iter().map(|part| &part.geometry);
            let shapes = self.mesh_shapes.fit(Fit::Triangles, geometries, self.context.budget())?;
            let shapes = shapes.into_iter().map(|it| in_layers_of(item, it.with_layers(1, 1)));
            self.builder.nodes_mut()[node].colliders = shapes.collect();
        }
        let mesh = self.mesh_of_item(item, &mesh, emitted.poses[top]).await?;
        self.builder.nodes_mut()[node].mesh = mesh;
        Ok(())
    }

    /// The mesh of the tree of `members`, whose top is the first.
    async fn evaluate(
        &mut self,
        emitted: &EmittedNodes<'_>,
        members: &[usize],
        poses: &FastMap<usize, DAffine3>,
    ) -> Result<MeshResource> {
        let mut solids = Vec::with_capacity(members.len());
        for &index in members {
            solids.push(self.solid(emitted, index).await?.transformed(poses[&index]));
        }
        let (items, top) = (&emitted.tree.items, members[0]);
        let mut evaluator = Evaluator::new(self.context);
        // What is to be done to each item's own solid, the last step first.
        let mut steps = FastMap::<usize, Vec<(Operation, Body)>>::default();
        let mut whole = Solid::default();
        for (&index, own) in members.iter().zip(solids).rev() {
            if members.len() == 1 {
                whole = own;
                break;
            }
            let own = evaluator.body(own)?;
            let body = evaluator
                .combine(own, steps.remove(&index).unwrap_or_default().into_iter().rev())?;
            match items[index].parent.filter(|_| index != top) {
                Some(parent) => {
                    steps.entry(parent).or_default().push((Operation::of(&items[index]), body))
                }
                None => whole = evaluator.solid(body),
            }
        }
        let item = &items[top];
        if !evaluator.is_exact {
            let cause = "CSG shapes that are not closed neither cut nor are cut";
            self.builder.warnings.seen(OmissionKind::Geometry, cause, &item.name);
        }
        let angle = item.flag("autosmooth", false).then(|| item.float("smoothing_angle", 50.0));
        let parts = whole.into_geometry(angle, self.context.budget())?.into_iter();
        let parts = parts.map(|(material, it)| MeshSurface::new(it.into(), material)).collect();
        Ok(MeshResource { name: item.name.to_string(), parts, weights: Vec::new() })
    }

    /// The shape of one node, in its own space.
    async fn solid(&mut self, emitted: &EmittedNodes<'_>, index: usize) -> Result<Solid> {
        let tree = emitted.tree;
        let item = &tree.items[index];
        let finish = Finish {
            material: self.referenced_material(item.reference("material")).await?,
            is_smooth: item
                .flag("smooth_faces", !matches!(&*item.class, "CSGBox3D" | "CSGPolygon3D")),
            is_flipped: item.flag("flip_faces", false),
        };
        let budget = self.context.budget();
        let solid = match &*item.class {
            "CSGBox3D" => Solid::cuboid(item, finish),
            "CSGSphere3D" => Solid::sphere(item, finish, budget)?,
            "CSGCylinder3D" => Solid::cylinder(item, finish, budget)?,
            "CSGTorus3D" => Solid::torus(item, finish, budget)?,
            "CSGPolygon3D" if item.int("mode", 0) == 2 => {
                let path = item.text("path_node").and_then(|path| tree.find(index, path));
                let Some(path) = path else { return Ok(Solid::default()) };
                let curve = self.resource(tree.items[path].reference("curve")).await?;
                let curve = curve.map(|curve| Curve::new(&curve, budget)).transpose()?.flatten();
                let Some(curve) = curve else { return Ok(Solid::default()) };
                let is_local = item.flag("path_local", false);
                let base = if is_local { DAffine3::IDENTITY } else { emitted.poses[path] };
                sweep::along(item, &curve, finish, budget)?.transformed(base)
            }
            "CSGPolygon3D" => sweep::straight_or_round(item, finish, budget)?,
            "CSGMesh3D" => {
                let mut solid = Solid::default();
                for part in self
                    .mesh_resource(item.reference("mesh"))
                    .await?
                    .iter()
                    .flat_map(|it| &it.parts)
                {
                    budget
                        .spend(part.geometry.corners().len(), size_of::<solid::Triangle>() / 3)?;
                    let material = finish.material.or(part.material);
                    solid.add_geometry(&part.geometry, Finish { material, ..finish });
                }
                solid
            }
            _ => Solid::default(),
        };
        Ok(solid.facing_out())
    }
}
