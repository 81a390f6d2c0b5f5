//! A class: the engine's, one of a project's C++, or a blueprint with its defaults and components.

use std::sync::Arc;

use futures::{FutureExt, future::BoxFuture};

use super::{
    actor::{Assembly, Parent},
    purpose::Role,
};
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::FastSet,
};
use crate::formats::unreal::{
    Importer,
    content::{Export, Reference},
    stand_ins,
    values::{Fields, Value},
};

/// How deep classes derive from or hold each other: more than real ones do, and safe for the stack.
const MAX_DEPTH: usize = 24;

/// The engine's modules that have actors or components.
const ENGINE_MODULES: [&str; 18] = [
    "AIModule",
    "CableComponent",
    "CinematicCamera",
    "CoreUObject",
    "Engine",
    "EnhancedInput",
    "Foliage",
    "GeometryCollectionEngine",
    "HeadMountedDisplay",
    "Landscape",
    "LevelSequence",
    "NavigationSystem",
    "Niagara",
    "Paper2D",
    "ProceduralMeshComponent",
    "UMG",
    "UnrealEd",
    "Water",
];

#[derive(Default)]
pub(super) struct Class {
    /// Without the `_C` of a blueprint's.
    pub name: String,
    /// The nearest class in C++ among it and its ancestors; empty if that is not known.
    pub native: String,
    /// Whether `native` is the project's own, so that its defaults are not known.
    pub is_projects_code: bool,
    /// The package of its code, unless it is the engine's.
    pub script: Option<String>,
    /// Whether it and all its ancestors were found.
    pub is_known: bool,
    /// Whether it stands for the engine's blueprint of a sky.
    pub is_sky: bool,
    /// What an object of it starts as.
    pub template: Assembly,
}

impl Importer<'_> {
    /// A class that cannot be read is a warning, and then has nothing.
    pub(super) fn class<'a>(
        &'a mut self,
        reference: &'a Reference,
    ) -> BoxFuture<'a, Result<Arc<Class>>> {
        async move {
            let key = reference.key();
            match self.level.classes.get(&key) {
                Some(Some(known)) => return Ok(known.clone()),
                Some(None) => {
                    let cause = format_args!("the class {} is made of itself", reference.name());
                    return Err(Error::new(ErrorKind::Cycle, cause));
                }
                None if self.level.class_depth == MAX_DEPTH => {
                    let cause =
                        format_args!("blueprints are made of each other over {MAX_DEPTH} deep");
                    return Err(Error::new(ErrorKind::TooLarge, cause));
                }
                None => self.context.limits().check_nesting(self.level.class_depth)?,
            }
            self.level.classes.insert(key.clone(), None);
            self.level.class_depth += 1;
            let class = self.read_class(reference).await;
            self.level.class_depth -= 1;
            let name = reference.name().trim_end_matches("_C").to_owned();
            let class = self.builder.warnings.tolerate(format!("blueprint {name:?}"), class)?;
            let class = class.unwrap_or_else(|| Class {
                script: Some(reference.package_name().into()),
                ..Class::default()
            });
            let class = Arc::new(Class { name, ..class });
            self.level.classes.insert(key, Some(class.clone()));
            Ok(class)
        }
        .boxed()
    }

    /// The class of `export`.
    pub(super) async fn class_of(&mut self, export: &Export) -> Result<Arc<Class>> {
        let class = export.reference(export.package.class_of(export.index));
        self.class(&class.ok_or_else(|| Error::malformed("it has no class"))?).await
    }

    async fn read_class(&mut self, reference: &Reference) -> Result<Class> {
        if let Some(module) = reference.package_name().strip_prefix("/Script/") {
            let is_projects_code = !ENGINE_MODULES.contains(&module);
            let native = reference.name().into_owned();
            let script = is_projects_code.then(|| format!("{module}.{native}"));
            return Ok(Class {
                native,
                is_projects_code,
                script,
                is_known: true,
                ..Class::default()
            });
        } else if stand_ins::is_sky(reference) {
            stand_ins::note(reference, &mut self.builder.warnings);
            return Ok(Class { is_sky: true, ..Class::default() });
        }
        let export = self.files.open(reference).await?;
        self.read_blueprint(&export).await.map_err(|error| error.in_file(&export.package.path))
    }

    async fn read_blueprint(&mut self, class: &Export) -> Result<Class> {
        let budget = self.context.budget();
        let parent = class.reference(class.package.parent_class(class.index));
        let parent =
            self.class(&parent.ok_or_else(|| Error::malformed("its class has no parent"))?).await?;
        let mut template = parent.template.copy(budget)?;
        add_variables(class, &mut template.fields)?;
        let defaults = class.package.child(0, &format!("Default__{}", class.name()));
        if let Some(defaults) = defaults {
            self.overlay(&mut template, &class.at(defaults), &parent).await?;
        }
        let fields = Fields::of(class, budget)?;
        // What it changes about the components that its ancestors' blueprints add.
        if let Some(handler) =
            fields.reference("InheritableComponentHandler").and_then(Reference::export)
        {
            for record in Fields::of(handler, budget)?.list("Records").iter().map(Value::fields) {
                let name = record.nested("ComponentKey").text("SCSVariableName");
                let changes = record.reference("ComponentTemplate").and_then(Reference::export);
                if let (Some(at), Some(changes)) = (template.find(name), changes) {
                    template.components[at].overlay(changes, budget)?;
                }
            }
        }
        if let Some(script) =
            fields.reference("SimpleConstructionScript").and_then(Reference::export)
        {
            self.add_construction_script(&mut template, script).await?;
        }
        Ok(Class {
            native: parent.native.clone(),
            script: Some(class.file().to_owned()),
            template,
            name: String::new(),
            ..*parent
        })
    }

    /// Adds the tree of components that a blueprint's editor shows.
    async fn add_construction_script(
        &mut self,
        template: &mut Assembly,
        script: &Export,
    ) -> Result<()> {
        let budget = self.context.budget();
        let script = Fields::of(script, budget)?;
        let default_root = script.reference("DefaultSceneRootNode").map(Reference::key);
        let nodes = |list: &[Value]| {
            Vec::from_iter(list.iter().rev().filter_map(|it| it.reference()?.export().cloned()))
        };
        let mut pending: Vec<(Export, Option<String>)> =
            nodes(script.list("RootNodes")).into_iter().map(|it| (it, None)).collect();
        let mut seen = FastSet::default();
        while let Some((node, parent)) = pending.pop() {
            let is_default_root = Some(Reference::Export(node.clone()).key()) == default_root;
            if !seen.insert(node.index) || is_default_root && template.root.is_some() {
                continue;
            }
            let node = Fields::of(&node, budget)?;
            let Some(source) = node.reference("ComponentTemplate").and_then(Reference::export)
            else {
                continue;
            };
            let names = ["InternalVariableName", "VariableName"].map(|it| node.text(it));
            let name = names.into_iter().find(|it| !it.is_empty()).unwrap_or("Component");
            let class = self.class_of(source).await?;
            let at = template.add(name, class, budget)?;
            let component = &mut template.components[at];
            component.overlay(source, budget)?;
            component.is_from_blueprint = true;
            component.socket = node.text("AttachToName").to_owned();
            let children = nodes(node.list("ChildNodes"));
            let inherited =
                Some(node.text("ParentComponentOrVariableName")).filter(|it| !it.is_empty());
            let is_spatial =
                !children.is_empty() || component.has_pose() || component.role() != Role::Data;
            if let Some(parent) = parent.or(inherited.map(str::to_owned)) {
                component.parent = Parent::Sibling(parent);
            } else if is_spatial && template.root.is_none() {
                template.root = Some(at);
            }
            pending.extend(children.into_iter().map(|child| (child, Some(name.to_owned()))));
        }
        Ok(())
    }
}

/// Gives each variable that the blueprint declares its zero, which is not saved as a default.
fn add_variables(class: &Export, fields: &mut Fields) -> Result<()> {
    let package = &class.package;
    let Some(blueprint) = package.child(0, class.name().trim_end_matches("_C")) else {
        return Ok(());
    };
    let blueprint = class.at(blueprint);
    for variable in blueprint.read()?.properties.struct_array("NewVariables")? {
        let (Some(name), Some(mut pin)) = (variable.name("VarName"), variable.value("VarType"))
        else {
            continue;
        };
        // A category, a sub-category, the object of an enum or a struct, and the kind of container.
        let mut read = || {
            Some((
                package.name(&mut pin).ok()?,
                pin.read::<[u32; 3]>().ok()?[2],
                pin.read::<u8>().ok()?,
            ))
        };
        let Some((category, object, container)) = read() else { continue };
        let zero = match &*category {
            _ if container > 0 => Value::List([].into()),
            "bool" => Value::Bool(false),
            "int" | "int64" | "byte" if object == 0 => Value::Int(0),
            "float" | "double" | "real" => Value::Float(0.0),
            "string" | "text" | "name" => Value::Text("".into()),
            "struct" if matches!(&*package.object_name(object as i32), "Vector" | "Rotator") => {
                Value::Numbers([0.0; 3].into())
            }
            _ => continue,
        };
        fields.0.insert(name.into(), zero);
    }
    Ok(())
}
