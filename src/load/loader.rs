use super::context::LoadContext;
use crate::base::error::Result;
use crate::store::Asset;

/// Turns a file into an asset, on a worker thread. A panic in it fails that one load.
///
/// ```
/// # use hecs_assets::*;
/// struct Dialogue(Vec<String>);
/// impl Asset for Dialogue {}
///
/// struct DialogueLoader;
/// impl Loader for DialogueLoader {
///     type Asset = Dialogue;
///
///     fn extensions(&self) -> &[&str] {
///         &["dialogue"]
///     }
///
///     async fn load(&self, context: &LoadContext) -> Result<Dialogue> {
///         Ok(Dialogue(context.bytes().await?.text()?.lines().map(Into::into).collect()))
///     }
/// }
///
/// let assets = Assets::new("assets");
/// assets.add_loader(DialogueLoader);
/// ```
///
/// Among the loaders for the requested type, one that [recognises](Self::recognizes) the content
/// is chosen; else the one with the longest matching extension; between equals, the newest.
pub trait Loader: Send + Sync + 'static {
    /// What it makes.
    type Asset: Asset;

    /// Without the dot, matched in any letter case; `level.json` is fine. `*` takes any file that
    /// is requested as this type.
    fn extensions(&self) -> &[&str];

    /// Whether a file is surely in this loader's format, whatever its name.
    fn recognizes(&self, bytes: &[u8]) -> bool {
        let _ = bytes;
        false
    }

    /// Whether a `#label` that is requested as this loader's own type is passed to it, in
    /// [`LoadContext::path`], instead of being looked up among the file's sub-assets.
    fn takes_labels(&self) -> bool {
        false
    }

    /// Makes the asset.
    ///
    /// # Errors
    /// Any error fails the load, and gets the file's path added. Use
    /// [`Error::malformed`](crate::Error::malformed) for content that is invalid.
    fn load(&self, context: &LoadContext) -> impl Future<Output = Result<Self::Asset>> + Send;
}

/// Changes each asset of one type, sub-assets too, after its loader and before anyone sees it.
/// Values that are made in code are left alone.
///
/// It runs once on an asset: a game skips it for a file that it ran on while that was packed.
pub trait Transformer: Send + Sync + 'static {
    /// What it changes.
    type Asset: Asset;

    /// What a pack knows it by. If the packing tool and the game disagree on it, the files that it
    /// ran on fail to load. The default is its type's name without modules, so give it a name of its
    /// own if packs must outlast a renaming of the type.
    fn name(&self) -> String {
        let pieces = std::any::type_name::<Self>().split_inclusive(['<', '(', '[', ' ', '&']);
        pieces.filter_map(|piece| piece.rsplit("::").next()).collect()
    }

    /// Change it when the output changes. What is cached is then made again, and a file that was
    /// packed with another version fails to load.
    fn version(&self) -> u32 {
        1
    }

    /// Returns the changed asset.
    ///
    /// # Errors
    /// Any error fails the load, and gets the file's path added.
    fn transform(
        &self,
        asset: Self::Asset,
        context: &LoadContext,
    ) -> impl Future<Output = Result<Self::Asset>> + Send;
}
