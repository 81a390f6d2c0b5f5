//! From a package's name, such as `/Game/Props/M_Wood`, to its file.

use super::{package::Package, properties::Object};
use crate::base::{
    error::{Error, ErrorKind, Result},
    path::AssetPath,
};
use crate::import::search;
use crate::load::context::LoadContext;

/// Where the package `name` may be, seen from the file `from`; the likeliest first.
pub(super) fn candidates(from: &AssetPath, name: &str) -> Vec<AssetPath> {
    let Some((mount, below)) = name.trim_start_matches('/').split_once('/') else { return vec![] };
    let folders: Vec<_> = from.file().split('/').collect();
    let above = |end: usize| folders[..end].iter().flat_map(|folder| [folder, "/"]).collect();
    let last = |name: &str| folders.iter().rposition(|folder| folder.eq_ignore_ascii_case(name));
    // With no Content folder in sight, the asset root is taken for it.
    let own: String = above(last("Content").map_or(0, |content| content + 1));
    let project: String = above(last("Plugins").or(last("Content")).unwrap_or(0));
    let roots = match mount {
        "Engine" | "Script" => vec![format!("{project}Engine/Content/")],
        "Game" => vec![format!("{project}Content/"), own],
        plugin => vec![format!("{project}Plugins/{plugin}/Content/"), own],
    };
    let mut paths: Vec<_> =
        roots.iter().map(|root| from.with_file(&format!("{root}{below}.uasset"))).collect();
    // A few files that were copied out of their project.
    paths.push(from.join(&format!("{}.uasset", below.rsplit('/').next().unwrap_or(below))));
    paths.dedup();
    paths.retain(|path| !path.same_file(from));
    paths
}

/// Opens the package `name`, which `from` refers to.
pub(super) async fn open(from: &AssetPath, name: &str, context: &LoadContext) -> Result<Package> {
    resolve(read(from, name, context).await?, context).await
}

/// Follows the redirectors that moving or renaming an asset leaves behind.
pub(super) async fn resolve(mut package: Package, context: &LoadContext) -> Result<Package> {
    let mut depth = 0;
    while let Some(target) = redirection(&package)? {
        depth += 1;
        context.limits().check_nesting(depth)?;
        package = read(&package.path, &target, context).await?;
    }
    Ok(package)
}

fn redirection(package: &Package) -> Result<Option<String>> {
    let asset = package.asset()?;
    if package.export(asset)?.0 != "ObjectRedirector" {
        return Ok(None);
    }
    let target = package.package_name_of(Object::read(package, asset)?.rest.read()?);
    target.map(Some).ok_or_else(|| Error::malformed("the redirector leads nowhere"))
}

async fn read(from: &AssetPath, name: &str, context: &LoadContext) -> Result<Package> {
    match search::open_first(candidates(from, name), |path| context.read(path)).await {
        Ok((path, bytes)) => {
            Package::parse(path.clone(), bytes).map_err(|error| error.in_file(&path))
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Err(Error::new(ErrorKind::NotFound, format_args!("{name}: not found")))
        }
        Err(error) => Err(error),
    }
}
