//! Instances and point instancers: a prototype is read once, and its nodes are copied.

use std::rc::Rc;

use openusd::{sdf::Path, usd::Stage};

use super::{
    prim::{Prim, numbers},
    stage_error,
    transform::pose,
    walk::{Importer, Inherited, NodeParent},
};
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::{FastMap, FastSet},
    pose::LocalPose,
};
use crate::scene::{Channel, Node, OmissionKind, Skin, ValueChannel};

/// How many templates are kept for one prototype, one for each set of inherited values. Further
/// instances share only its geometry.
const MAX_CACHED_TEMPLATES: usize = 16;

type CachedTemplate = (Rc<Inherited>, Rc<Template>);

#[derive(Default)]
pub(super) struct Instances {
    templates: FastMap<Path, Vec<CachedTemplate>>,
    /// The point instancers that are being expanded.
    open: Vec<Path>,
    /// For each prim that is being read at another path: that path, and the prim's own.
    detours: Vec<(Path, Path)>,
}

impl Instances {
    /// The path in the stage of the prim that is being read at `path`.
    pub fn stage_path(&self, path: &Path) -> Path {
        let back = |path: Path, (read_at, own): &(Path, Path)| {
            path.replace_prefix(read_at, own).unwrap_or(path)
        };
        self.detours.iter().rev().fold(path.clone(), back)
    }
}

/// The same prim as `path`, by a path that passes through at most one instance. openusd does not
/// compose what is below an instance inside another, but does below its twin in the prototype.
pub(super) fn outside_nested_instances(stage: &Stage, path: &Path) -> Result<Path> {
    let mut at = Path::abs_root();
    let mut steps: Vec<_> = path.ancestors_below_root().collect();
    while let Some(step) = steps.pop() {
        let name = step.name().filter(|_| !step.is_property_path());
        let Some(Ok(child)) = name.map(|name| at.append_path(name)) else {
            return Ok(path.clone());
        };
        at =
            twin_of_nested_instance(&stage.prim(&child))?.map_or(child, |twin| twin.path().clone());
    }
    Ok(at)
}

/// If `prim` is an instance inside another, the same prim in that one's prototype.
pub(super) fn twin_of_nested_instance(
    prim: &openusd::usd::Prim,
) -> Result<Option<openusd::usd::Prim>> {
    if !prim.is_instance().map_err(stage_error)? {
        return Ok(None);
    }
    prim.prim_in_prototype().map_err(stage_error)
}

/// Nodes and what refers to them, with the indices that they had when they were read.
struct Template {
    first: usize,
    nodes: Vec<Node>,
    channels: Vec<Channel>,
    values: Vec<ValueChannel>,
}

impl Importer<'_> {
    /// Adds what is below an instanceable prim.
    pub fn instance(
        &mut self,
        prim: &Prim,
        place: NodeParent,
        inherited: Rc<Inherited>,
    ) -> Result<()> {
        if let Some(twin) = twin_of_nested_instance(&prim.usd)? {
            let twin = Prim::new(self.stage, twin.path().clone())?;
            self.instances.detours.push((twin.path().clone(), prim.path().clone()));
            let added = self.instance(&twin, place, inherited);
            self.instances.detours.pop();
            return added;
        }
        let prototype = prim.usd.prototype().map_err(stage_error)?;
        let Some(prototype) = prototype.filter(|_| !place.is_reoriented) else {
            return self.children(&prim.usd, place, &inherited);
        };
        let known = self.instances.templates.entry(prototype.clone()).or_default();
        if let Some((_, template)) = known.iter().find(|(context, _)| *context == inherited) {
            let template = template.clone();
            return self.copy_template(&template, place.parent);
        }
        let has_room = known.len() < MAX_CACHED_TEMPLATES;
        let first = self.builder.bundle.nodes.len();
        let (first_channel, first_value) = (self.channels.len(), self.node_values.len());
        self.children(&prim.usd, place, &inherited)?;
        // Nodes that wait for a skeleton outside, or have one, are not the same in each instance.
        if self.bind_skins(first)? && has_room {
            let nodes = self.builder.bundle.nodes[first..].to_vec();
            self.context.budget().spend(nodes.iter().map(Node::byte_size).sum::<usize>(), 1)?;
            let channels = self.channels[first_channel..].to_vec();
            let values = self.node_values[first_value..].to_vec();
            let template = Template { first, nodes, channels, values };
            self.instances
                .templates
                .entry(prototype)
                .or_default()
                .push((inherited, template.into()));
        }
        Ok(())
    }

    pub fn point_instances(
        &mut self,
        prim: &Prim,
        place: NodeParent,
        inherited: &Inherited,
    ) -> Result<()> {
        if inherited.not_rendered {
            let cause = "guides, proxies and other purposes are not drawn";
            self.builder.warnings.unseen(OmissionKind::Geometry, cause, prim.path());
            return Ok(());
        }
        if self.instances.open.contains(prim.path()) {
            return Err(
                prim.error(Error::new(ErrorKind::Cycle, "it is its own prototype: a cycle"))
            );
        }
        self.instances.open.push(prim.path().clone());
        let paths = prim.targets("prototypes")?;
        let templates = paths.iter().map(|path| self.prototype(path, place, inherited));
        let templates = templates.collect::<Result<Vec<_>>>()?;
        self.instances.open.pop();

        let inactive = prim.metadata(None, "inactiveIds")?.map(numbers).unwrap_or_default();
        let [inactive, invisible] = [inactive, prim.numbers("invisibleIds")?]
            .map(|ids| ids.into_iter().map(|id| id as i64).collect::<FastSet<_>>());
        let ids = prim.numbers("ids")?;
        let mut nodes = Vec::new();
        let choices = prim.indices("protoIndices")?;
        self.context.budget().afford(choices.len(), 32)?;
        let rotations = if prim.has("orientationsf") { "orientationsf" } else { "orientations" };
        let arrays = ["positions", rotations, "scales"];
        let moves =
            arrays.iter().try_fold(false, |any, name| prim.varies(name).map(|it| any | it))?;
        // An instance that is not animated needs no node besides its prototype's root, which takes
        // both poses.
        let mut merged = Vec::new();
        for (index, choice) in choices.into_iter().enumerate() {
            let id = ids.get(index).map_or(index as i64, |&id| id as i64);
            let template = templates.get(choice as usize).filter(|it| !it.nodes.is_empty());
            if template.is_none() {
                self.builder.warnings.seen(
                    OmissionKind::Missing,
                    "instances with no prototype are left out",
                    prim.path(),
                );
            }
            let Some(template) = template.filter(|_| !inactive.contains(&id)) else {
                nodes.push(None);
                continue;
            };
            let node = self.builder.bundle.nodes.len();
            nodes.push(Some(node));
            if moves || template.channels.iter().any(|channel| channel.node == template.first) {
                let name = format!("{}_{id}", prim.name());
                self.builder.add_node(Node::new(name, place.parent, LocalPose::IDENTITY))?;
                self.copy_template(template, Some(node))?;
            } else {
                self.copy_template(template, place.parent)?;
                merged.push((node, std::mem::take(&mut self.builder.bundle.nodes[node].local)));
            }
            self.builder.bundle.nodes[node].hidden |= invisible.contains(&id);
        }
        self.pose_by_arrays(prim, arrays, &nodes).map_err(|error| prim.error(error))?;
        for (node, own) in merged.into_iter().filter(|(_, own)| *own != LocalPose::IDENTITY) {
            let local = &mut self.builder.bundle.nodes[node].local;
            *local = pose(local.to_affine() * own.to_affine());
        }
        for name in ["protoIndices", "invisibleIds"] {
            if prim.varies(name)? {
                self.builder.warnings.seen(
                    OmissionKind::Animation,
                    "instances do not come and go over time",
                    prim.path(),
                );
            }
        }
        if prim.properties().any(|name| name.starts_with("primvars:")) {
            self.builder.warnings.seen(
                OmissionKind::Material,
                "primvars for each instance are left out",
                prim.path(),
            );
        }
        Ok(())
    }

    /// Reads a point instancer's prototype, and takes its nodes out of the bundle again.
    fn prototype(
        &mut self,
        path: &Path,
        place: NodeParent,
        inherited: &Inherited,
    ) -> Result<Template> {
        let first = self.builder.bundle.nodes.len();
        let (first_channel, first_value) = (self.channels.len(), self.node_values.len());
        let read_at = outside_nested_instances(self.stage, path)?;
        if !path.is_property_path() && self.stage.prim(&read_at).is_valid().map_err(stage_error)? {
            self.compose_prim(&self.stage.prim(&read_at))?;
            self.instances.detours.push((read_at.clone(), path.clone()));
            self.visit(&read_at, place, inherited)?;
            self.instances.detours.pop();
        }
        self.bind_skins(first)?;
        self.drop_unbound_skins(first);
        let nodes = self.builder.bundle.nodes.split_off(first);
        let channels = self.channels.split_off(first_channel);
        Ok(Template { first, nodes, channels, values: self.node_values.split_off(first_value) })
    }

    fn copy_template(&mut self, template: &Template, parent: Option<usize>) -> Result<()> {
        let first = self.builder.bundle.nodes.len();
        let moved = |node: usize| Some(node.checked_sub(template.first)? + first);
        for node in &template.nodes {
            let mut copy = node.clone();
            copy.parent = node.parent.and_then(|old| moved(old).or(parent));
            if let Some(skin) = &mut copy.skin {
                let mut own = Skin::clone(&self.builder.bundle.skins[*skin]);
                for joint in own.joints.iter_mut() {
                    *joint = moved(*joint).unwrap_or(*joint);
                }
                *skin = self.builder.add_skin(own)?;
            }
            self.builder.add_node(copy)?;
        }
        let bytes = size_of_val(&*template.channels) + size_of_val(&*template.values);
        self.context.budget().spend(1, bytes)?;
        let values = template.values.iter();
        self.node_values.extend(
            values.filter_map(|it| Some(ValueChannel { target: moved(it.target)?, ..it.clone() })),
        );
        let channels = template.channels.iter();
        self.channels.extend(
            channels.filter_map(|it| Some(Channel { node: moved(it.node)?, ..it.clone() })),
        );
        Ok(())
    }
}
