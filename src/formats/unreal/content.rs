//! From a reference, such as `/Game/Props/M_Wood.M_Wood`, to its file and its object.

use std::{borrow::Cow, sync::Arc};

use super::{
    package::{ObjectIndex, Package},
    properties::Object,
};
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::FastMap,
    path::AssetPath,
};
use crate::load::context::LoadContext;

/// An object of a package that is open.
#[derive(Clone)]
pub(super) struct Export {
    pub package: Arc<Package>,
    pub index: ObjectIndex,
}

impl Export {
    pub fn read(&self) -> Result<Object<'_>> {
        Object::read(&self.package, self.index)
    }

    pub fn name(&self) -> Cow<'_, str> {
        self.package.object_name(self.index)
    }

    pub fn class(&self) -> Cow<'_, str> {
        self.package.class_name(self.index)
    }

    /// Another object of the same package.
    pub fn at(&self, index: ObjectIndex) -> Self {
        Self { package: self.package.clone(), index }
    }

    pub fn children(&self) -> impl Iterator<Item = Self> {
        self.package.children(self.index).iter().map(|&child| self.at(child))
    }

    /// What `index` stands for in this object's package.
    pub fn reference(&self, index: ObjectIndex) -> Option<Reference> {
        Reference::new(&self.package, index)
    }

    pub fn file(&self) -> &str {
        self.package.path.file()
    }
}

#[derive(Clone)]
pub(super) enum Reference {
    /// To an object in the same package.
    Export(Export),
    /// To one in another, as the file `from` names it.
    Path { from: AssetPath, path: Arc<str> },
}

impl Reference {
    pub fn new(package: &Arc<Package>, index: ObjectIndex) -> Option<Self> {
        match index {
            1.. => Some(Self::Export(Export { package: package.clone(), index })),
            _ => Self::to_path(package, &package.import_path(index)?),
        }
    }

    pub fn to_path(package: &Package, path: &str) -> Option<Self> {
        (!path.is_empty()).then(|| Self::Path { from: package.path.clone(), path: path.into() })
    }

    pub fn export(&self) -> Option<&Export> {
        if let Self::Export(export) = self { Some(export) } else { None }
    }

    /// Such as `/Game/Props/M_Wood`; empty for an object in the same package.
    pub fn package_name(&self) -> &str {
        match self {
            Self::Export(_) => "",
            Self::Path { path, .. } => path.split('.').next().unwrap_or_default(),
        }
    }

    pub fn name(&self) -> Cow<'_, str> {
        match self {
            Self::Export(export) => export.name(),
            Self::Path { path, .. } => path.rsplit(['.', '/']).next().unwrap_or_default().into(),
        }
    }

    /// The name of the object that it lies in.
    pub fn outer_name(&self) -> Cow<'_, str> {
        match self {
            Self::Export(Export { package, index }) => package.object_name(package.outer(*index)),
            Self::Path { path, .. } => path.rsplit('.').nth(1).unwrap_or_default().into(),
        }
    }

    /// What tells it from all others in one load.
    pub fn key(&self) -> String {
        match self {
            Self::Export(export) => format!("{}#{}", export.file(), export.index),
            Self::Path { path, .. } => path.to_lowercase(),
        }
    }

    /// Where its package may be, the likeliest first.
    pub fn files(&self, extension: &str) -> Vec<AssetPath> {
        match self {
            Self::Export(_) => Vec::new(),
            Self::Path { from, .. } => candidates(from, self.package_name(), extension),
        }
    }
}

/// Where the package `name` may be, seen from the file `from`; the likeliest first.
fn candidates(from: &AssetPath, name: &str, extension: &str) -> Vec<AssetPath> {
    let Some((mount, below)) = name.trim_start_matches('/').split_once('/') else { return vec![] };
    let folders: Vec<_> = from.file().split('/').collect();
    let above = |end: usize| folders[..end].iter().flat_map(|folder| [folder, "/"]).collect();
    let last = |name: &str| folders.iter().rposition(|folder| folder.eq_ignore_ascii_case(name));
    let own = content_folder(from).to_owned();
    let project: String = above(last("Plugins").or(last("Content")).unwrap_or(0));
    let roots = match mount {
        "Engine" | "Script" => vec![format!("{project}Engine/Content/")],
        "Game" => vec![format!("{project}Content/"), own],
        plugin => vec![
            format!("{project}Plugins/{plugin}/Content/"),
            own,
            format!("{project}Plugins/GameFeatures/{plugin}/Content/"),
        ],
    };
    let mut paths: Vec<_> =
        roots.iter().map(|root| from.with_file(&format!("{root}{below}.{extension}"))).collect();
    // A few files that were copied out of their project.
    paths.push(from.join(&format!("{}.{extension}", below.rsplit('/').next().unwrap_or(below))));
    paths.dedup();
    paths.retain(|path| !path.same_file(from));
    paths
}

/// The `Content/` that holds `file`. With none in sight, the asset root is taken for it.
pub(super) fn content_folder(file: &AssetPath) -> &str {
    let mut end = 0;
    let mut found = 0;
    for folder in file.file().split_inclusive('/') {
        end += folder.len();
        if folder.eq_ignore_ascii_case("Content/") {
            found = end;
        }
    }
    &file.file()[..found]
}

/// The packages that one load has opened, or has failed to.
pub(super) struct Files {
    context: LoadContext,
    packages: FastMap<AssetPath, Result<Arc<Package>>>,
}

impl Files {
    pub fn new(context: &LoadContext) -> Self {
        Self { context: context.clone(), packages: FastMap::default() }
    }

    /// The object that `reference` stands for, in a package that is no map.
    pub async fn open(&mut self, reference: &Reference) -> Result<Export> {
        self.open_as(reference, "uasset").await
    }

    pub async fn open_as(&mut self, reference: &Reference, extension: &str) -> Result<Export> {
        let path = match reference {
            Reference::Export(export) => return Ok(export.clone()),
            Reference::Path { path, .. } => path,
        };
        let package = self.find(reference, extension).await?;
        let asset = self.asset(package, extension).await?;
        let package = &asset.package;
        let mut names = path.split('.').skip(1);
        let name = names.next().unwrap_or_default();
        // Behind a redirector, the asset or its class may have another name.
        let top = package.child(0, name).or_else(|| match name.ends_with("_C") {
            true => package.child(0, &format!("{}_C", asset.name())),
            false => Some(asset.index),
        });
        let found = top.and_then(|top| names.try_fold(top, |outer, it| package.child(outer, it)));
        found.map(|index| asset.at(index)).ok_or_else(|| not_found(path))
    }

    /// The asset of `package`, behind the redirectors that moving or renaming one leaves.
    pub async fn asset(&mut self, mut package: Arc<Package>, extension: &str) -> Result<Export> {
        let mut depth = 0;
        loop {
            let asset = Export { index: package.asset()?, package };
            if asset.class() != "ObjectRedirector" {
                return Ok(asset);
            }
            depth += 1;
            self.context.limits().check_nesting(depth)?;
            let target = asset.reference(asset.read()?.rest.read()?);
            let target = target.ok_or_else(|| Error::malformed("the redirector leads nowhere"))?;
            package = self.find(&target, extension).await?;
        }
    }

    /// Frees a package that will not be needed again.
    pub fn close(&mut self, package: &Package) {
        self.packages.remove(&package.path);
    }

    async fn find(&mut self, reference: &Reference, extension: &str) -> Result<Arc<Package>> {
        let mut failure = None;
        for path in reference.files(extension) {
            match self.package(&path).await {
                Ok(package) => return Ok(package),
                Err(error)
                    if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::OutsideRoot) => {}
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        Err(failure.unwrap_or_else(|| not_found(reference.package_name())))
    }

    pub async fn package(&mut self, path: &AssetPath) -> Result<Arc<Package>> {
        if !self.packages.contains_key(path) {
            let parse = |bytes| Package::parse(path.clone(), bytes).map_err(|it| it.in_file(path));
            let package = self.context.read(path).await.and_then(parse);
            self.packages.insert(path.clone(), package.map(Arc::new));
        }
        self.packages[path].clone()
    }
}

fn not_found(name: &str) -> Error {
    Error::new(ErrorKind::NotFound, format_args!("{name}: not found"))
}
