//! How alike two spellings sound.

use rphonetic::{DoubleMetaphone, Encoder};

/// A word or name as its plain letters, and as the consonants that are spoken.
#[derive(Debug, Clone, PartialEq)]
pub struct Sound {
    letters: Vec<u8>,
    consonants: Vec<u8>,
    /// One bit for each different letter and consonant.
    signature: u64,
}

impl Sound {
    pub fn of(text: &str) -> Self {
        let plain = deunicode::deunicode(text).to_ascii_lowercase();
        let words: Vec<&str> =
            plain.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty()).collect();
        let mut letters = words.concat().into_bytes();
        let metaphone = DoubleMetaphone::new(None);
        let mut consonants: Vec<u8> =
            words.iter().flat_map(|word| metaphone.encode(word).into_bytes()).filter(|&c| c != b'A').collect();
        letters.dedup();
        consonants.dedup();
        let signature = letters.iter().chain(&consonants).fold(0, |bits, byte| bits | 1 << (byte & 63));
        Self { letters, consonants, signature }
    }

    /// How much there is to hear. A consonant counts as a letter and as itself.
    pub fn length(&self) -> usize {
        self.letters.len() + self.consonants.len()
    }

    /// The edits that turn one into the other, in the units of [`Self::length`].
    pub fn distance(&self, other: &Self) -> usize {
        strsim::generic_levenshtein(&self.letters, &other.letters)
            + strsim::generic_levenshtein(&self.consonants, &other.consonants)
    }

    /// Never more than the distance, and far quicker.
    pub fn least_distance(&self, other: &Self) -> usize {
        let lacking =
            (self.signature & !other.signature).count_ones().max((other.signature & !self.signature).count_ones());
        (lacking as usize).max(self.length().abs_diff(other.length()))
    }

    /// From 0 for nothing in common to 1 for the same.
    pub fn likeness(&self, other: &Self) -> f32 {
        1.0 - self.distance(other) as f32 / self.length().max(other.length()).max(1) as f32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_sound_are_near_and_others_far() {
        let likeness = |a, b| Sound::of(a).likeness(&Sound::of(b));
        assert_eq!(likeness("Müller", "muller"), 1.0);
        assert!(likeness("Philippa Knight", "Filipa night") > 0.8);
        assert!(likeness("Philippa Knight", "mountain") < 0.3);
    }
}
