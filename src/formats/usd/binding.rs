//! Which material a prim has.

use std::rc::Rc;

use openusd::{
    sdf::Path,
    usd::{Collection, MembershipQuery, is_collection_api_path},
};

use super::{
    prim::{Prim, text},
    stage_error,
};
use crate::base::error::Result;

/// The bindings of a prim and of those above it, the outermost first.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Bindings(Vec<Binding>);

#[derive(Clone)]
struct Binding {
    material: Path,
    /// 0 for `preview`, 1 for all purposes, 2 for `full`: the lowest that is bound counts.
    purpose: u8,
    beats_descendants: bool,
    members: Option<Rc<MembershipQuery>>,
}

impl PartialEq for Binding {
    /// A binding to a collection may differ between two instances, so it never compares equal.
    fn eq(&self, other: &Self) -> bool {
        let key = |it: &Self| (it.purpose, it.beats_descendants, it.members.is_some());
        self.material == other.material && key(self) == key(other) && self.members.is_none()
    }
}

impl Bindings {
    pub fn extend(&mut self, prim: &Prim) -> Result<()> {
        let first = self.0.len();
        for name in prim.properties() {
            let Some(rest) = name.strip_prefix("material:binding") else { continue };
            let targets = prim.usd.relationship(name).targets().map_err(stage_error)?;
            let (purpose, members) = match rest.strip_prefix(":collection:") {
                Some(rest) => {
                    let Some((owner, set)) = targets.iter().find_map(is_collection_api_path) else {
                        continue;
                    };
                    let members =
                        Collection::new(owner, set).compute_membership_query(prim.usd.stage());
                    (
                        rest.split_once(':').unwrap_or_default().0,
                        Some(members.map_err(stage_error)?),
                    )
                }
                None => (rest.trim_start_matches(':'), None),
            };
            let purpose = ["preview", "", "full"].iter().position(|known| *known == purpose);
            let material = targets.into_iter().find(|target| !target.is_property_path());
            let Some((purpose, material)) = purpose.zip(material) else { continue };
            let strength = prim.metadata(Some(name), "bindMaterialAs")?.and_then(text);
            let binding = Binding {
                material,
                purpose: purpose as u8,
                beats_descendants: strength.is_some_and(|it| it == "strongerThanDescendants"),
                members: members.map(Rc::new),
            };
            // On one prim, collections beat the direct binding, and the earlier beats the later.
            let direct = self.0[first..].iter().take_while(|it| it.members.is_none()).count();
            self.0.insert(first + direct, binding);
        }
        Ok(())
    }

    /// The material of the prim at `path`, whose own bindings are the last that were added.
    pub fn material(&self, path: &Path) -> Option<&Path> {
        let applies =
            |it: &&Binding| it.members.as_ref().is_none_or(|set| set.is_path_included(path));
        let purpose = self.0.iter().filter(applies).map(|it| it.purpose).min()?;
        let mut found = self.0.iter().filter(applies).filter(|it| it.purpose == purpose);
        let chosen = found.clone().find(|it| it.beats_descendants).or_else(|| found.next_back());
        chosen.map(|it| &it.material)
    }
}
