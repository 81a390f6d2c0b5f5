//! OBJ files and their material libraries.

mod library;
mod numbers;
mod outline;
mod pool;

use self::outline::Outline;
use super::fbx::{Document, material::is_undefined, parse::Convention};
use crate::base::{
    error::{Error, ErrorKind, Result},
    path::AssetPath,
};
use crate::import::{Warnings, search};
use crate::load::{context::LoadContext, loader::Loader};
use crate::scene::{Omission, OmissionKind, SceneBundle};
use crate::source::bytes::Bytes;

pub(crate) struct ObjLoader;

impl Loader for ObjLoader {
    type Asset = SceneBundle;

    fn extensions(&self) -> &[&str] {
        &["obj"]
    }

    fn recognizes(&self, bytes: &[u8]) -> bool {
        outline::starts_like_obj(&String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]))
    }

    async fn load(&self, context: &LoadContext) -> Result<SceneBundle> {
        let bytes = context.bytes().await?;
        let read = |path| context.read(path);
        let document = Document::obj(&bytes, context.path(), Convention::Gltf, context, read);
        document.await?.into_bundle(context).await
    }
}

/// Decodes the text. The format names no encoding, and tools write comments and names in their
/// system's code page.
fn text(bytes: &Bytes) -> std::borrow::Cow<'_, str> {
    let text = bytes.text().unwrap_or_else(|_| encoding_rs::WINDOWS_1252.decode(bytes).0);
    // The parser ends lines at line feeds only.
    let first_end = text.find(['\r', '\n']).map_or("", |at| &text[at..]);
    if first_end.starts_with('\r') && !first_end.trim_start_matches('\r').starts_with('\n') {
        return text.replace('\r', "\n").into();
    }
    text
}

impl Document {
    /// `read` delivers the material libraries.
    pub async fn obj<F: Future<Output = Result<Bytes>>>(
        bytes: &Bytes,
        path: &AssetPath,
        convention: Convention,
        context: &LoadContext,
        read: impl Fn(AssetPath) -> F,
    ) -> Result<Self> {
        let text = text(bytes);
        let text = numbers::checked_model(&text)?;
        let outline = Outline::of(&text)?;
        let mut warnings = Warnings::default();
        for warning in outline.warnings() {
            warnings.add_whole(OmissionKind::Geometry, warning, true);
        }
        let materials = libraries(&outline, path, read, &mut warnings).await?;
        context.budget().afford(outline.completed_bytes(&text), 1)?;
        let mut complete = outline.completed(&text);
        // Unity imports the whole file as one mesh, so it needs no copies of the vertices.
        if convention == Convention::Gltf && outline.has_large_pool() {
            complete = pool::with_vertices_per_object(&complete, context.budget())?
                .map_or(complete, Into::into);
        }
        let parse = |text: &str| {
            Self::parse(text.as_bytes(), ufbx::FileFormat::Obj, &materials, convention, context)
        };
        let mut document = parse(&complete).or_else(|error| {
            if error.kind() != ErrorKind::Malformed {
                return Err(error);
            }
            if let Some(error) = outline::first_error(&text) {
                return Err(error);
            }
            let warning = "references to normals or coordinates that are absent are left out";
            warnings.add_whole(OmissionKind::Geometry, warning, false);
            parse(&outline::without_dangling_references(&complete))
        })?;
        let meshes = &document.scene.meshes;
        if meshes.iter().any(|mesh| mesh.vertex_indices.contains(&u32::MAX)) {
            return Err(
                outline::first_error(&text).unwrap_or(Error::malformed("a face has a bad index"))
            );
        }
        let faces = meshes.iter().flat_map(|mesh| &mesh.faces).filter(|face| face.num_indices >= 3);
        if faces.count() == outline.smoothing_groups.len() {
            document.smoothing_groups = outline.smoothing_groups;
        }
        let materials_in_use = document.scene.materials.iter().filter(|_| !materials.is_empty());
        for material in materials_in_use.filter(|it| is_undefined(it)) {
            let name = &material.element.name;
            let omission =
                Omission::new(OmissionKind::Missing, "materials that are in no library", name);
            warnings.add_as(format_args!("material {name:?} is in no material library"), omission);
        }
        document.splits_groups = true;
        document.warnings.merge(warnings);
        Ok(document)
    }
}

/// The text of all the libraries that the file names, one after the other.
async fn libraries<F: Future<Output = Result<Bytes>>>(
    outline: &Outline<'_>,
    model: &AssetPath,
    read: impl Fn(AssetPath) -> F,
    warnings: &mut Warnings,
) -> Result<String> {
    let mut all = String::new();
    let mut seen = crate::base::hash::FastSet::default();
    let stem = model.stem();
    for name in outline.libraries.iter().flat_map(|line| outline::library_names(line)) {
        let stated = model.join(name);
        if !seen.insert(stated.clone()) {
            continue;
        }
        // A library that has moved, or was renamed with its model, lies beside the model.
        let beside = [model.join(stated.file_name()), model.join(&format!("{stem}.mtl"))];
        let mut candidates = vec![stated];
        candidates.extend(beside.into_iter().filter(|path| !seen.contains(path)));
        candidates.dedup();
        let found = search::open_first(candidates, &read).await;
        let found = warnings.tolerate(format_args!("material library {name:?}"), found)?;
        let Some((path, bytes)) = found else { continue };
        library::append(&mut all, &text(&bytes), &relative_folder(model, &path))
            .map_err(|error| error.in_file(&path))?;
        seen.insert(path);
    }
    Ok(all)
}

/// The relative path from the model's folder to the library's: empty, or ending in a slash.
fn relative_folder(model: &AssetPath, library: &AssetPath) -> String {
    let from = model.join("");
    let to = library.join("");
    let [from, to] = [&from, &to].map(|it| it.file().split_terminator('/').collect::<Vec<_>>());
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    let steps = from[shared..].iter().map(|_| "..").chain(to[shared..].iter().copied());
    steps.flat_map(|step| [step, "/"]).collect()
}
