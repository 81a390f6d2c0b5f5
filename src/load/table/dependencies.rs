//! The graph of which asset holds which.

use rustc_hash::FxHashSet;

use super::Table;
use crate::base::error::Result;
use crate::load::record::Dependencies;
use crate::store::{UntypedHandle, UntypedId};

impl Table {
    /// Replaces what a load tied an asset to. What the user declared stays.
    pub(in crate::load) fn set_dependencies(
        &mut self,
        id: UntypedId,
        mut dependencies: Dependencies,
    ) {
        self.unlink_dependencies(id);
        let record = self.record(id);
        dependencies.declared =
            record.dependencies.take().map(|old| old.declared).unwrap_or_default();
        if dependencies.loads.is_empty()
            && dependencies.parts.is_empty()
            && dependencies.declared.is_empty()
        {
            return;
        }
        record.dependencies = Some(Box::new(dependencies));
        if record.owners > 0 {
            record.pass_urgency_to_dependencies();
        }
        for dependency in record.dependencies().collect::<Vec<_>>() {
            self.records.get_mut(dependency).map(|record| record.dependents.insert(id));
        }
    }

    /// Takes an asset off the lists of holders of all that it depends on.
    pub(in crate::load) fn unlink_dependencies(&mut self, id: UntypedId) {
        for dependency in self.record(id).dependencies().collect::<Vec<_>>() {
            self.records.get_mut(dependency).map(|record| record.dependents.remove(&id));
        }
    }

    /// `asset` must exist.
    pub fn declare_dependency(
        &mut self,
        asset: UntypedId,
        dependency: UntypedHandle,
    ) -> Result<()> {
        if self.depends_on(dependency.id(), asset) {
            return Err(self.cycle_error(dependency.id()));
        }
        // What a loader has tied it to may go with a reload, so that does not stand in for this.
        let held = !self.record(dependency.id()).dependents.insert(asset);
        let declared = &mut self.record(asset).dependencies.get_or_insert_default().declared;
        if !(held && declared.contains(&dependency)) {
            declared.push(dependency);
        }
        Ok(())
    }

    /// Whether `asset` is `other`, or holds it at any depth.
    fn depends_on(&self, asset: UntypedId, other: UntypedId) -> bool {
        // Upwards: a load that has just ended has few holders, while `asset` may hold thousands.
        self.with_dependents([other].into_iter()).contains(&asset)
    }

    /// One of `loads` that `asset` cannot hold without holding itself.
    pub(in crate::load) fn find_cycle(
        &self,
        asset: UntypedId,
        loads: &[UntypedHandle],
    ) -> Option<UntypedId> {
        if loads.is_empty() {
            return None;
        }
        let above: FxHashSet<_> = self.with_dependents([asset].into_iter()).into_iter().collect();
        loads.iter().map(UntypedHandle::id).find(|load| above.contains(load))
    }

    /// An asset and all that it depends on, each after its own dependencies.
    pub fn with_dependencies(&self, id: UntypedId) -> Vec<UntypedId> {
        post_order([id], |id| {
            self.records.get(id).into_iter().flat_map(|record| record.dependencies())
        })
    }

    /// The loads that must end before the arenas can have the newest of an asset and its dependencies.
    pub fn loads_before(&self, id: UntypedId) -> Vec<UntypedId> {
        let active = |id| self.records.get(id).and_then(|record| record.active.as_deref());
        let all = self.with_dependencies(id);
        let mut loads: Vec<_> = all.iter().copied().filter(|&id| active(id).is_some()).collect();
        if loads.is_empty() && self.reloading > 0 {
            let all = FxHashSet::from_iter(all);
            if self.arena_updates.iter().any(|update| update.reload && all.contains(&update.id)) {
                let ids = self.trackers.values().map(|tracker| tracker.id);
                loads.extend(ids.filter(|&id| active(id).is_some_and(|active| active.reload)));
            }
        }
        loads
    }

    /// These assets and all that depend on them, each after its dependencies among them.
    pub fn with_dependents(
        &self,
        ids: impl DoubleEndedIterator<Item = UntypedId>,
    ) -> Vec<UntypedId> {
        let dependents = |id| {
            self.records.get(id).into_iter().flat_map(|record| record.dependents.iter().copied())
        };
        let mut order = post_order(ids.rev(), dependents);
        order.reverse();
        order
    }

    /// Whether the load of `id` is that of `other`, or waits for it at any depth.
    pub(in crate::load) fn awaits(&self, id: UntypedId, other: UntypedId) -> bool {
        let active = |id| self.records.get(id).and_then(|record| record.active.as_deref());
        post_order([id], |id| {
            active(id).into_iter().flat_map(|active| active.awaits.keys().copied())
        })
        .contains(&other)
    }
}

/// Everything that `edges` lead to from `starts`, each once, after all that it leads to.
fn post_order<E: Iterator<Item = UntypedId>>(
    starts: impl IntoIterator<Item = UntypedId>,
    edges: impl Fn(UntypedId) -> E,
) -> Vec<UntypedId> {
    let (mut order, mut seen, mut stack) = (Vec::new(), FxHashSet::default(), Vec::new());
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
