//! whisper.cpp is compiled for certain vector instructions, and would crash on a CPU without them.

use anyhow::{Result, ensure};

/// Each extension that this build uses, and whether the CPU has it.
#[cfg(target_arch = "x86_64")]
fn needed() -> Vec<(&'static str, bool)> {
    let built = whisper_rs::SystemInfo::default();
    let all = [
        (built.avx, "AVX", is_x86_feature_detected!("avx")),
        (built.avx2, "AVX2", is_x86_feature_detected!("avx2")),
        (built.avx2, "BMI2", is_x86_feature_detected!("bmi2")),
        (built.fma, "FMA", is_x86_feature_detected!("fma")),
        (built.f16c, "F16C", is_x86_feature_detected!("f16c")),
    ];
    all.into_iter().filter(|(is_used, ..)| *is_used).map(|(_, name, is_there)| (name, is_there)).collect()
}

/// The package for ARM uses only what every 64-bit ARM has.
#[cfg(not(target_arch = "x86_64"))]
fn needed() -> Vec<(&'static str, bool)> {
    Vec::new()
}

pub fn check() -> Result<()> {
    let missing: Vec<&str> = needed().into_iter().filter(|(_, is_there)| !is_there).map(|(name, _)| name).collect();
    ensure!(
        missing.is_empty(),
        "this CPU lacks {}, which this build needs; build saytag from source on this machine, or give a virtual machine its host's CPU",
        missing.join(", ")
    );
    Ok(())
}
