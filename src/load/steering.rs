//! What the components on a load's entity say, and handing that to the table.

use std::sync::{Arc, Weak};

use super::pipeline::Pipeline;
use crate::store::UntypedId;

/// The `Priority` and `SkipQueue` on one entity of a load. The default has neither.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Steering {
    pub priority: Option<i32>,
    pub skip_queue: bool,
}

/// Keeps one entity's [`Steering`] in force. Dropping it, as despawning the entity or dropping its
/// world does, takes the steering back. Unlike a handle, it does not keep the load going.
#[derive(Debug)]
pub(crate) struct SteeringGuard {
    pipeline: Weak<Pipeline>,
    id: UntypedId,
    steering: Steering,
}

impl SteeringGuard {
    /// Locks the table, and so does dropping the guard.
    pub fn new(pipeline: &Arc<Pipeline>, id: UntypedId, steering: Steering) -> Self {
        pipeline.table.lock().add_steering(id, steering);
        Self { pipeline: Arc::downgrade(pipeline), id, steering }
    }

    pub fn steering(&self) -> Steering {
        self.steering
    }
}

impl Drop for SteeringGuard {
    fn drop(&mut self) {
        if let Some(pipeline) = self.pipeline.upgrade() {
            pipeline.table.lock().remove_steering(self.id, self.steering);
        }
    }
}
