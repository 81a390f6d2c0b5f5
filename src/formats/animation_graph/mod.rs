//! Animation graphs, in RON or JSON.

use crate::base::error::{Error, Result};
use crate::load::{context::LoadContext, loader::Loader};
use crate::scene::{AnimationGraph, graph::text::GraphText};

pub(super) struct GraphLoader;

impl Loader for GraphLoader {
    type Asset = AnimationGraph;

    fn extensions(&self) -> &[&str] {
        &["animgraph", "animgraph.ron", "animgraph.json"]
    }

    async fn load(&self, context: &LoadContext) -> Result<AnimationGraph> {
        let bytes = context.bytes().await?;
        let path = context.path();
        let source = bytes.text()?;
        let text = if path.has_extension("json") {
            serde_json::from_str(&source).map_err(Error::malformed)?
        } else {
            GraphText::from_ron(&source)?
        };
        text.build(&source, &|file, label| Ok(context.load(path.join(file).with_label(label))))
    }
}
