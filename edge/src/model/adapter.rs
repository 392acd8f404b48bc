//! A low-rank change to base.en's matrices, which turns it to lists of tags, noise and a short window.
//! `scripts/adapt` trains it.

use anyhow::{Result, ensure};
use half::f16;
use safetensors::SafeTensors;

const BYTES: &[u8] = include_bytes!("../../data/adapter.safetensors");

/// Changes with the adapter.
pub fn name() -> String {
    blake3::hash(BYTES).to_hex()[..8].to_owned()
}

/// What is added to one matrix: the product of `up` and `down`.
pub struct Term {
    up: Vec<f32>,
    down: Vec<f32>,
    columns: usize,
}

impl Term {
    /// `None` for a tensor that stays as it is.
    pub fn of(tensor: &str, shape: &[usize]) -> Result<Option<Self>> {
        let adapter = SafeTensors::deserialize(BYTES)?;
        let [Ok(up), Ok(down)] = ["up", "down"].map(|part| adapter.tensor(&format!("{tensor}.{part}"))) else {
            return Ok(None);
        };
        ensure!(shape == [up.shape()[0], down.shape()[1]], "{tensor} is not that of base.en");
        let numbers = |bytes: &[u8]| bytes.as_chunks().0.iter().map(|&pair| f16::from_le_bytes(pair).into()).collect();
        Ok(Some(Self { up: numbers(up.data()), down: numbers(down.data()), columns: shape[1] }))
    }

    /// To whole rows, which follow `before` weights of the matrix.
    pub fn add(&self, rows: &mut [f32], before: usize) {
        let ups = self.up.chunks(self.down.len() / self.columns).skip(before / self.columns);
        for (row, up) in rows.chunks_mut(self.columns).zip(ups) {
            for (up, down) in up.iter().zip(self.down.chunks(self.columns)) {
                row.iter_mut().zip(down).for_each(|(weight, down)| *weight += up * down);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_rows_get_their_own_part_of_the_product() {
        let term = Term { up: vec![1.0, 0.0, 2.0, 3.0], down: vec![1.0, 2.0, 10.0, 20.0], columns: 2 };
        let mut second_row = [0.5, 0.5];
        term.add(&mut second_row, 2);
        assert_eq!(second_row, [32.5, 64.5]);
    }

    #[test]
    fn a_matrix_of_another_size_is_refused() {
        let name = "encoder.layers.0.fc1.weight";
        assert!(Term::of(name, &[2048, 512]).unwrap().is_some() && Term::of(name, &[3072, 768]).is_err());
    }
}
