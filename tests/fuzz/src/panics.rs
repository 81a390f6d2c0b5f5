//! The pipeline turns a loader's panic into an error, so panics are watched for where they start.

use std::{
    collections::BTreeSet,
    env, fs,
    panic::{self, AssertUnwindSafe},
    path::Path,
    sync::{Mutex, Once},
};

/// The place and the message of the running input's first panic.
static PANIC: Mutex<Option<(String, String)>> = Mutex::new(None);

/// Runs one input. A panic aborts, which libFuzzer reports. But if `FUZZ_PANICS` names a folder,
/// the first input to panic at each place is kept there, and the run goes on.
pub fn report_panics(input: &[u8], run: impl FnOnce()) {
    static HOOK: Once = Once::new();
    static SEEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    HOOK.call_once(|| panic::set_hook(Box::new(note)));

    let _ = panic::catch_unwind(AssertUnwindSafe(run));
    let Some((place, message)) = PANIC.lock().unwrap().take() else { return };
    if SEEN.lock().unwrap().insert(place.clone()) {
        eprintln!("{message}");
        let Some(folder) = env::var_os("FUZZ_PANICS") else { std::process::abort() };
        let name = format!("panic-{}", place.replace(['/', '\\', ':'], "-"));
        fs::write(Path::new(&folder).join(name), input).unwrap();
    }
}

fn note(panic: &panic::PanicHookInfo) {
    let place = panic.location().map(ToString::to_string).unwrap_or_default();
    // openusd panics on some damaged layers, and is known to fail only that load.
    if !place.contains("openusd-") {
        let trace = std::backtrace::Backtrace::capture();
        PANIC.lock().unwrap().get_or_insert((place, format!("{panic}\n{trace}")));
    }
}
