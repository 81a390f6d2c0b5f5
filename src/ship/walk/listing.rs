//! A walk that imports nothing, and lists the files that the cache has no result for.

use super::{Stage, Walk};
use crate::base::{error::Result, hash::FastSet};
use crate::ship::{Job, JobList, PackOptions, PackProgress, Processor};

pub(super) struct PendingJobs {
    /// Those that have been tried or listed.
    known: FastSet<Job>,
    list: JobList,
}

impl PendingJobs {
    pub fn add(&mut self, name: &str, is_image: bool) {
        let job = Job::file(name);
        if self.known.insert(job.clone()) {
            self.list.jobs.push(job);
            // Any other file may turn out to need further ones.
            self.list.is_last &= is_image;
        }
    }
}

impl<'a> Walk<'a> {
    pub fn list(
        processor: &'a mut Processor,
        options: &PackOptions,
        tried: &[Job],
        progress: &mut dyn FnMut(PackProgress),
    ) -> Result<JobList> {
        let list = JobList { is_last: true, ..JobList::default() };
        let pending = Some(PendingJobs { known: tried.iter().cloned().collect(), list });
        // It is for the pack to report a broken file.
        let mut walk = Self { pending, keep_going: true, ..Self::new(processor, options) };
        walk.add_entries(&options.entries)?;
        for stage in [Stage::Imports, Stage::Images] {
            if walk.pending.as_ref().is_some_and(|pending| pending.list.is_last) {
                walk.process_stage(stage, progress, &mut |_, _, _| Ok(()))?;
            }
        }
        Ok(walk.pending.map(|pending| pending.list).unwrap_or_default())
    }
}
