//! The build script. It refuses the features that the web cannot have, with one clear error each.

use std::env;

/// The features that cannot be built for the web, each with the reason.
const NOT_ON_THE_WEB: &[(&str, &str)] = &[
    ("avif", "its decoder, rav1d, needs a C library"),
    ("cli", "a web page has no command line"),
    ("fbx", "its parser, ufbx, needs a C library"),
    ("obj", "its parser, ufbx, needs a C library"),
    ("ship", "a web page cannot write files"),
    ("unity", "it reads models with ufbx, which needs a C library"),
    ("watch", "a web page has no folder to watch"),
];

fn main() {
    println!("cargo::rerun-if-changed=src/platform/build.rs");
    if env::var("CARGO_CFG_TARGET_FAMILY").is_ok_and(|family| family.contains("wasm")) {
        for (feature, reason) in NOT_ON_THE_WEB {
            if env::var_os(format!("CARGO_FEATURE_{}", feature.to_uppercase())).is_some() {
                println!(
                    "cargo::error=the feature `{feature}` is not available on the web: {reason}. \
                     Leave it out for this target. Make a pack on the desktop with `hecs-assets \
                     pack --preset web`, and read that with the feature `pack`; see docs/web.md"
                );
            }
        }
    }
}
