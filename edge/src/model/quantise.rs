//! The number formats of whisper.cpp's tensors.

use half::f16;

/// Weights that share one scale.
pub const BLOCK: usize = 32;

/// The discriminants are ggml's type numbers.
#[derive(Clone, Copy)]
pub enum Encoding {
    F32 = 0,
    F16 = 1,
    Q8 = 8,
}

impl Encoding {
    pub fn encode(self, weights: &[f32], out: &mut Vec<u8>) {
        match self {
            Self::F32 => out.extend(weights.iter().flat_map(|w| w.to_le_bytes())),
            Self::F16 => out.extend(weights.iter().flat_map(|&w| f16::from_f32(w).to_le_bytes())),
            Self::Q8 => weights.chunks(BLOCK).for_each(|block| q8(block, out)),
        }
    }
}

/// A 16-bit scale, then a signed byte for each weight.
fn q8(block: &[f32], out: &mut Vec<u8>) {
    let scale = block.iter().fold(0.0f32, |most, w| most.max(w.abs())) / 127.0;
    out.extend(f16::from_f32(scale).to_le_bytes());
    // An all-zero block divides to NaN, which casts to 0.
    out.extend(block.iter().map(|w| (w / scale).round() as i8 as u8));
}
