//! The graph of which asset depends on which.

use super::{Table, active_load::ActiveLoad, results::ArenaUpdate};
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::FastSet,
};
use crate::load::{dependencies::Dependencies, record::Record};
use crate::store::{UntypedHandle, UntypedId};

impl Table {
    /// Replaces the dependencies that a load gave an asset. Those that the user declared stay.
    pub(super) fn set_dependencies(&mut self, id: UntypedId, mut dependencies: Dependencies) {
        self.unlink_dependencies(id);
        let record = self.record(id);
        if let Some(old) = record.take_dependencies() {
            dependencies.declared = old.declared;
        }
        if dependencies.handles().next().is_none() {
            return;
        }
        *record.dependencies_mut() = dependencies;
        if !record.owners().is_empty() {
            record.pass_urgency_to_dependencies();
        }
        for dependency in Vec::from_iter(record.dependency_ids()) {
            if let Some(record) = self.records.get_mut(dependency) {
                record.add_dependent(id);
            }
        }
    }

    /// Removes an asset from the dependents of all that it depends on.
    pub(super) fn unlink_dependencies(&mut self, id: UntypedId) {
        for dependency in Vec::from_iter(self.record(id).dependency_ids()) {
            if let Some(record) = self.records.get_mut(dependency) {
                record.remove_dependent(id);
            }
        }
    }

    /// Adds a dependency that outlasts reloads, unless it closes a cycle. Both assets must exist.
    pub fn declare_dependency(
        &mut self,
        asset: UntypedId,
        dependency: UntypedHandle,
    ) -> Result<()> {
        if let Some(cycle) = self.find_cycle(asset, std::slice::from_ref(&dependency)) {
            return Err(self.cycle_error(cycle));
        }
        // It is declared even if the loader requested it too, since a reload may no longer do so.
        let is_new = self.record(dependency.id()).add_dependent(asset);
        let declared = &mut self.record(asset).dependencies_mut().declared;
        if is_new || !declared.contains(&dependency) {
            declared.push(dependency);
        }
        Ok(())
    }

    /// One of `candidates` that is `asset`, or depends on it at any depth.
    pub(super) fn find_cycle(
        &self,
        asset: UntypedId,
        candidates: &[UntypedHandle],
    ) -> Option<UntypedId> {
        if candidates.is_empty() {
            return None;
        }
        // Search upwards: a load that has just ended has few dependents, while a candidate may have
        // thousands of dependencies.
        let above = FastSet::from_iter(self.with_dependents([asset].into_iter()));
        candidates.iter().map(UntypedHandle::id).find(|candidate| above.contains(candidate))
    }

    pub(super) fn cycle_error(&self, through: UntypedId) -> Error {
        let name = self.path(through).map_or("an asset in memory", |path| path.as_str());
        Error::new(
            ErrorKind::Cycle,
            format_args!("it depends on itself through {name}: the loads form a cycle"),
        )
    }

    /// An asset and all that it depends on, each after its own dependencies.
    pub fn with_dependencies(&self, id: UntypedId) -> Vec<UntypedId> {
        post_order([id], |id| self.get(id).into_iter().flat_map(Record::dependency_ids))
    }

    /// These assets and all that depend on them, each after its dependencies among them.
    pub fn with_dependents(
        &self,
        ids: impl DoubleEndedIterator<Item = UntypedId>,
    ) -> Vec<UntypedId> {
        let dependents = |id| self.get(id).into_iter().flat_map(Record::dependents);
        let mut order = post_order(ids.rev(), dependents);
        order.reverse();
        order
    }

    /// The asset whose value `id` shares, through any number of aliases; `id` if it is no alias.
    pub fn value_owner(&self, mut id: UntypedId) -> UntypedId {
        while let Some(target) = self.get(id).and_then(Record::alias_of) {
            id = target;
        }
        id
    }

    /// The direct aliases of an asset.
    pub(super) fn aliases_of(&self, id: UntypedId) -> impl Iterator<Item = UntypedId> {
        let dependents = self.get(id).into_iter().flat_map(Record::dependents);
        dependents.filter(move |&other| self.get(other).and_then(Record::alias_of) == Some(id))
    }

    /// All assets that share their value with `id`, itself included.
    pub fn with_aliases(&self, id: UntypedId) -> Vec<UntypedId> {
        post_order([self.value_owner(id)], |id| self.aliases_of(id))
    }

    /// The loads that must end before the arenas can have the newest values of an asset and its
    /// dependencies.
    pub fn loads_before(&self, id: UntypedId) -> Vec<UntypedId> {
        let all = self.with_dependencies(id);
        let is_loading = |id: &UntypedId| self.active_load(*id).is_some();
        let mut loads: Vec<_> = all.iter().copied().filter(is_loading).collect();
        if loads.is_empty() && self.reloading > 0 {
            // A reload that has ended still waits for all other reloads.
            let all = FastSet::from_iter(all);
            let is_deferred = |update: &ArenaUpdate| update.is_reload() && all.contains(&update.id);
            if self.arena_updates.iter().any(is_deferred) {
                let ids = self.trackers.values().map(|tracker| tracker.id);
                loads.extend(ids.filter(|&id| self.active_load(id).is_some_and(|it| it.is_reload)));
            }
        }
        loads
    }

    /// Whether the load of `id` is that of `other`, or waits for it at any depth.
    pub(super) fn awaits(&self, id: UntypedId, other: UntypedId) -> bool {
        let awaited = |id| self.active_load(id).into_iter().flat_map(ActiveLoad::awaited);
        post_order([id], awaited).contains(&other)
    }
}

/// Everything that `edges` lead to from `starts`, each once, after all that it leads to.
fn post_order<E: Iterator<Item = UntypedId>>(
    starts: impl IntoIterator<Item = UntypedId>,
    edges: impl Fn(UntypedId) -> E,
) -> Vec<UntypedId> {
    let mut order = Vec::new();
    let mut seen = FastSet::default();
    let mut stack = Vec::new();
    for start in starts {
        if seen.insert(start) {
            stack.push((start, edges(start)));
        }
        while let Some((id, rest)) = stack.last_mut() {
            match rest.next() {
                Some(next) if seen.insert(next) => stack.push((next, edges(next))),
                Some(_) => {}
                None => {
                    order.push(*id);
                    stack.pop();
                }
            }
        }
    }
    order
}
