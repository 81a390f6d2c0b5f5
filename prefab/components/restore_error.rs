use std::fmt;

use crate::base::error::Error;

/// Says what a [saved scene](crate::scene::SavedScene) could not give back to this entity: a
/// component whose type is not registered or cannot read it, or a change to a node that the model
/// lacks. All else is restored, and such a component is saved again as it was.
#[derive(Clone, Debug, PartialEq)]
pub struct RestoreError(pub Error);

impl fmt::Display for RestoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for RestoreError {}
