//! Asking a source again after a transient error. No source does this by itself.

use std::time::Duration;

use crate::base::error::{Error, Result};
use crate::platform::{
    blocking::MAY_BLOCK,
    clock::{self, Instant},
};

/// Bounds the pause between tries, whatever the source or its server asks for.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How often a pause looks whether the load is still wanted.
const CANCEL_CHECK: Duration = Duration::from_millis(20);

/// Counts the failed tries of one call to a source.
#[derive(Default)]
pub(crate) struct Tries(u32);

impl Tries {
    /// How long to pause after `error`. If there is to be no further try, returns the error, marked
    /// so that no outer source or load multiplies the tries.
    pub fn pause_after(&mut self, error: Error) -> Result<Duration> {
        let Some(retry) = error.retry().filter(|retry| retry.retries > 0) else {
            return Err(error);
        };
        let earlier = self.0;
        self.0 = earlier.saturating_add(1);
        if earlier >= retry.retries {
            return Err(error.after_tries(self.0));
        }
        let doubled = retry.first_delay.saturating_mul(2_u32.saturating_pow(earlier));
        Ok(doubled.max(retry.at_least).min(LONGEST_PAUSE))
    }
}

/// Waits without holding a thread. Dropping the future ends the wait too; `is_cancelled` is for a
/// caller that blocks on the future, and so cannot drop it.
pub(crate) async fn pause(length: Duration, is_cancelled: &impl Fn() -> bool) -> Result<()> {
    let until = Instant::now() + length;
    while !is_cancelled() {
        let left = until - Instant::now();
        if left.is_zero() {
            return Ok(());
        }
        clock::wait(left.min(CANCEL_CHECK)).await;
    }
    Err(Error::cancelled())
}

/// Runs `call` until it succeeds, fails with a lasting error, or has used up its tries.
pub(crate) async fn retrying<T, F: Future<Output = Result<T>>>(
    is_cancelled: impl Fn() -> bool,
    call: impl Fn() -> F,
) -> Result<T> {
    let mut tries = Tries::default();
    loop {
        let length = match call().await {
            Ok(value) => return Ok(value),
            Err(error) => tries.pause_after(error)?,
        };
        pause(length, &is_cancelled).await?;
    }
}

/// Like [`retrying`], for a blocking call of the user's own thread. Where nothing may block, there
/// is one try.
pub(crate) fn retrying_blocking<T>(call: impl Fn() -> Result<T>) -> Result<T> {
    let mut tries = Tries::default();
    loop {
        match call() {
            Ok(value) => return Ok(value),
            Err(error) if !MAY_BLOCK => return Err(error),
            Err(error) => clock::sleep(tries.pause_after(error)?),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pause_doubles_up_to_its_bound_and_the_last_error_is_final() {
        let error = Error::transient("busy").with_retries(4, Duration::from_secs(5));
        let mut tries = Tries::default();
        let pauses = [(); 4].map(|()| tries.pause_after(error.clone()).unwrap().as_secs());
        assert_eq!(pauses, [5, 10, 20, 30]);
        let last = tries.pause_after(error).unwrap_err();
        assert_eq!((last.to_string().as_str(), last.is_transient()), ("busy (5 tries)", true));
        assert_eq!(Tries::default().pause_after(last.clone()), Err(last));
    }
}
