//! The tables inside the binaries, which `scripts/build-starter` makes. `common/data/README.md` credits their sources.

use crate::counts::PairCounts;
use crate::lexicon::Lexicon;

pub fn counts() -> PairCounts {
    PairCounts::decode(include_bytes!("../data/starter.bin")).expect("the starter model is whole")
}

pub fn lexicon() -> Lexicon {
    Lexicon::decode(&include_bytes!("../data/lexicon.fst")[..]).expect("the lexicon is whole")
}
