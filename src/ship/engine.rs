use std::fmt;

use crate::base::path::AssetPath;

/// An engine whose projects can be packed whole.
///
/// What an importer of this build takes comes over. The rest, such as scripts and shaders, is
/// listed in the report, and a broken file does not stop the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// A project folder, its `Assets` folder, or a package.
    Unity,
    /// A folder with a `project.godot`.
    Godot,
    /// A folder with a `.uproject` or `.uplugin`, or with packages under `Content`.
    Unreal,
}

impl Engine {
    /// The engine whose project has these files, named from its root.
    pub(super) fn recognize<'a>(files: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let mut files: Vec<_> = files.into_iter().map(str::to_ascii_lowercase).collect();
        files.sort_unstable();
        let has = |file: &str| files.binary_search_by(|own| own.as_str().cmp(file)).is_ok();
        let ends = |file: &str, ends: &[&str]| ends.iter().any(|end| file.ends_with(end));
        let declared = files.iter().find_map(|file| match file.as_str() {
            "project.godot" => Some(Self::Godot),
            "projectsettings/projectversion.txt" => Some(Self::Unity),
            _ if !file.contains('/') && ends(file, &[".uproject", ".uplugin"]) => {
                Some(Self::Unreal)
            }
            _ => None,
        });
        let typical = |file: &String| match file.strip_suffix(".meta") {
            Some(asset)
                if has(asset)
                    && (asset.starts_with("assets/") || ends(asset, &[".prefab", ".unity"])) =>
            {
                Some(Self::Unity)
            }
            _ if file.starts_with("content/") && ends(file, &[".uasset", ".umap"]) => {
                Some(Self::Unreal)
            }
            _ => None,
        };
        declared.or_else(|| files.iter().find_map(typical))
    }

    /// Whether this is a cache or a bookkeeping file of the editor's, and so is skipped unreported.
    pub(super) fn is_editor_file(self, file: &str) -> bool {
        let (folders, ends): (&[&str], &[&str]) = match self {
            Self::Unity => (
                &["Library", "Temp", "Logs", "obj", "UserSettings", "ProjectSettings"],
                &[".meta", ".csproj", ".sln"],
            ),
            Self::Godot => (&[], &[".import", ".uid", "project.godot"]),
            Self::Unreal => (&["Binaries", "DerivedDataCache", "Intermediate", "Saved"], &[".sln"]),
        };
        file.split_once('/').is_some_and(|(top, _)| folders.contains(&top))
            || ends.iter().any(|end| file.ends_with(end))
    }

    /// Why a file that no loader takes does not come over.
    pub(super) fn why_not_imported(path: &AssetPath) -> &'static str {
        let is = |extensions: &[&str]| extensions.iter().any(|each| path.has_extension(each));
        if is(&["cs", "gd", "cpp", "h", "js", "dll", "asmdef"]) {
            "code does not come over"
        } else if is(&[
            "shader",
            "shadergraph",
            "cginc",
            "hlsl",
            "compute",
            "gdshader",
            "usf",
            "ush",
        ]) {
            "shaders do not come over"
        } else {
            "no loader of this build takes its kind"
        }
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_engine_is_known_by_its_files() {
        let cases: [(&[&str], _); 8] = [
            (&["project.godot", "a.tscn"], Some(Engine::Godot)),
            (&["ProjectSettings/ProjectVersion.txt"], Some(Engine::Unity)),
            (&["Assets/a.fbx", "Assets/a.fbx.meta"], Some(Engine::Unity)),
            (&["a.prefab", "a.prefab.meta"], Some(Engine::Unity)),
            (&["Game.uproject"], Some(Engine::Unreal)),
            (&["Content/Props/SM_Rock.uasset"], Some(Engine::Unreal)),
            (&["a.png", "a.png.meta", "rock.uasset"], None),
            (&["a.glb", "old/project.godot"], None),
        ];
        for (files, engine) in cases {
            assert_eq!(Engine::recognize(files.iter().copied()), engine, "{files:?}");
        }
    }
}
