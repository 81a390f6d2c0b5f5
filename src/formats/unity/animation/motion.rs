//! A clip before it is bound to objects, from a model's take or from a clip's own file.

use std::sync::Arc;

use super::{clip_file, curve::Track};
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::FastMap,
};
use crate::formats::unity::{importer::Importer, model::is_model, object::Reference, yaml::Yaml};
use crate::scene::{Clip, ClipEvent, Extras, Node};

pub(in super::super) const CLIP: u32 = 74;

pub(in super::super) struct Motion {
    /// Its channels drive `targets`.
    pub clip: Clip,
    /// The curves that become channels only once their targets are known.
    pub tracks: Vec<Track>,
    /// The tree of objects that it was made for. The first is the animator's own, and parents come
    /// before their children.
    pub targets: Arc<[Node]>,
    /// Whether Unity plays it on any human figure. The targets then have their rest poses.
    pub is_humanoid: bool,
    /// Whether Unity takes its travel over the ground out of the pose.
    pub has_root_motion: bool,
    /// Whether it is yet to be followed by itself, backwards.
    pub returns: bool,
}

/// The tree of the objects that paths such as `Hips/Spine` name.
pub(super) struct Targets {
    pub nodes: Vec<Node>,
    children: FastMap<(usize, String), usize>,
}

impl Targets {
    pub fn new(root: &str) -> Self {
        let nodes = vec![Node { name: root.into(), ..Node::default() }];
        Self { nodes, children: FastMap::default() }
    }

    pub fn child(&mut self, parent: usize, name: &str) -> usize {
        *self.children.entry((parent, name.to_owned())).or_insert_with(|| {
            self.nodes.push(Node { name: name.into(), parent: Some(parent), ..Node::default() });
            self.nodes.len() - 1
        })
    }

    pub fn at_path(&mut self, path: &str) -> usize {
        path.split('/').filter(|step| !step.is_empty()).fold(0, |at, step| self.child(at, step))
    }
}

/// The events in `list`, whose times are in units of `unit` seconds. Each is named for its function.
pub(super) fn events(list: &Yaml, unit: f32) -> Vec<ClipEvent> {
    let event = |fields: &Yaml| {
        let arguments = serde_json::json!({
            "string": fields["data"].text(),
            "float": fields["floatParameter"].number().unwrap_or(0.0),
            "int": fields["intParameter"].integer().unwrap_or(0),
        });
        ClipEvent::new(fields["functionName"].text(), fields["time"].float(0.0) * unit)
            .with_extras(Extras::new(Some(&arguments.to_string()), None))
    };
    list.items().iter().map(event).collect()
}

impl Importer {
    /// Reads a clip once. If it cannot be read, warns and returns `None`.
    pub async fn motion(&mut self, reference: &Reference) -> Result<Option<Arc<Motion>>> {
        if !self.animation.motions.contains_key(reference) {
            let motion = self.read_motion(reference).await;
            let motion = self.builder.warnings.tolerate("a clip", motion)?;
            self.animation.motions.insert(reference.clone(), motion);
        }
        Ok(self.animation.motions[reference].clone())
    }

    pub async fn read_motion(&mut self, reference: &Reference) -> Result<Arc<Motion>> {
        let (path, id) = self.locate(reference).await?;
        let motion = async {
            if is_model(&path) {
                let absent = Error::new(ErrorKind::NotFound, format_args!("it has no clip {id}"));
                return self.takes(&path).await?.find(id).ok_or(absent);
            }
            let fields = self.fields(&path, id, CLIP).await?;
            let budget = self.project.context.budget();
            clip_file::parse(&fields, budget, &mut self.builder.warnings).map(Arc::new)
        };
        motion.await.map_err(|error| error.in_file(&path))
    }
}
