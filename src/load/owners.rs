//! The handles of one asset, counted, and how soon they want it.

use std::panic::Location;

use smallvec::SmallVec;

use super::steering::Steering;
use crate::store::claim::{Origin, Purpose, Urgency};

/// Counts an asset's claims. The clones of a handle share one claim.
#[derive(Default)]
pub(super) struct Owners {
    count: u32,
    /// How many of them were made with [`Purpose::Hold`].
    holds: u32,
    /// How many of them were made with [`Purpose::Await`].
    awaits: u32,
    /// Where in the code they were made, with the number from each place.
    origins: SmallVec<[(&'static Location<'static>, u32); 1]>,
    /// Of those that ask for a load.
    urgencies: Counts<Urgency>,
    /// One for each world whose entity of the asset's load has a `Priority` or a `SkipQueue`.
    steerings: Vec<Steering>,
}

impl Owners {
    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Whether there is none but those who wait for the load.
    pub fn are_only_waiting(&self) -> bool {
        self.count == self.awaits
    }

    pub fn origins(&self) -> &[(&'static Location<'static>, u32)] {
        &self.origins
    }

    pub fn add(&mut self, origin: Origin) {
        self.count += 1;
        self.holds += u32::from(origin.purpose == Purpose::Hold);
        self.awaits += u32::from(origin.purpose == Purpose::Await);
        match self.origins.iter_mut().find(|(at, _)| std::ptr::eq(*at, origin.at)) {
            Some((_, count)) => *count += 1,
            None => self.origins.push((origin.at, 1)),
        }
    }

    pub fn remove(&mut self, origin: Origin) {
        self.count -= 1;
        self.holds -= u32::from(origin.purpose == Purpose::Hold);
        self.awaits -= u32::from(origin.purpose == Purpose::Await);
        self.origins.retain(|(at, count)| {
            *count -= u32::from(std::ptr::eq(*at, origin.at));
            *count > 0
        });
    }

    /// Records that one claim has changed its urgency. `None` asks for no load.
    pub fn change_urgency(&mut self, from: Option<Urgency>, to: Option<Urgency>) {
        self.urgencies.replace(from, to);
    }

    /// What the requests ask for together: past the queue if any says so, and at the highest
    /// priority of all. `None` if no request is left.
    pub fn urgency(&self) -> Option<Urgency> {
        let all = &self.urgencies.0;
        let (queued, skipping) = all.split_at(all.partition_point(|entry| !entry.0.skip_queue));
        let highest = [queued.last(), skipping.last()].into_iter().flatten();
        let priority = highest.map(|entry| entry.0.priority).max()?;
        Some(Urgency { skip_queue: !skipping.is_empty(), priority })
    }

    pub fn add_steering(&mut self, steering: Steering) {
        self.steerings.push(steering);
    }

    pub fn remove_steering(&mut self, steering: Steering) {
        if let Some(at) = self.steerings.iter().position(|&known| known == steering) {
            self.steerings.swap_remove(at);
        }
    }

    /// `requested` as the load's entities change it. The highest of their priorities replaces that
    /// of the requests, except while `block_on` waits.
    pub fn steered(&self, requested: Urgency) -> Urgency {
        let mut urgency = requested;
        urgency.skip_queue |= self.steerings.iter().any(|steering| steering.skip_queue);
        if let Some(priority) = self.steerings.iter().filter_map(|it| it.priority).max()
            && requested.priority != Urgency::BLOCKING_PRIORITY
        {
            urgency.priority = priority;
        }
        urgency
    }

    /// How soon the assets that its loader requested are to load. A handle that only holds the
    /// asset still needs all of it; a withdrawn request does not.
    pub fn dependency_urgency(&self) -> Option<Urgency> {
        let urgency = self.urgency().or((self.holds > 0).then(Urgency::default))?;
        Some(Urgency { skip_queue: false, ..self.steered(urgency) })
    }
}

/// Distinct values in ascending order, each with how often it occurs.
#[derive(Default)]
struct Counts<T>(SmallVec<[(T, u32); 1]>);

impl<T: Copy + Ord> Counts<T> {
    fn replace(&mut self, old: Option<T>, new: Option<T>) {
        if let Some(old) = old
            && let Ok(at) = self.0.binary_search_by_key(&old, |entry| entry.0)
        {
            self.0[at].1 -= 1;
            if self.0[at].1 == 0 {
                self.0.remove(at);
            }
        }
        if let Some(new) = new {
            match self.0.binary_search_by_key(&new, |entry| entry.0) {
                Ok(at) => self.0[at].1 += 1,
                Err(at) => self.0.insert(at, (new, 1)),
            }
        }
    }
}
