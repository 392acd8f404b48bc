//! The target that `TARGET` names, for libFuzzer. `scripts/fuzz` builds and runs it.

#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;

use saytag_fuzz::{TARGETS, Target};

static CHOSEN: LazyLock<(Target, PathBuf)> = LazyLock::new(|| {
    let name = std::env::var("TARGET").unwrap_or_default();
    let (_, target, _) = TARGETS.into_iter().find(|(each, ..)| *each == name).expect("TARGET names a target");
    (target, tempfile::tempdir().expect("a temporary folder").keep())
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| CHOSEN.0(bytes, &CHOSEN.1));
