//! The known tags by their first letters, so that a recognizer can steer towards them.
//!
//! It branches on bytes, not on a model's tokens. So it needs no tokenizer, and every way in which
//! the model might split or capitalise a tag leads to the same place.

const NONE: u32 = u32::MAX;

struct Node {
    byte: u8,
    first_child: u32,
    next_sibling: u32,
    /// The highest value of any key at or below this node.
    best: f32,
}

pub struct Trie(Vec<Node>);

impl Trie {
    pub fn new<'a>(entries: impl IntoIterator<Item = (&'a str, f32)>) -> Self {
        let mut trie = Self(vec![Node { byte: 0, first_child: NONE, next_sibling: NONE, best: f32::MIN }]);
        for (key, value) in entries {
            key.bytes().fold(0, |parent, byte| {
                let at = trie.child(parent, byte).unwrap_or_else(|| trie.add_child(parent, byte));
                trie.0[at].best = trie.0[at].best.max(value);
                at
            });
        }
        trie
    }

    /// The highest value of the keys that start with `prefix`.
    pub fn best(&self, prefix: &str) -> Option<f32> {
        prefix.bytes().try_fold(0, |parent, byte| self.child(parent, byte)).map(|at| self.0[at].best)
    }

    fn child(&self, parent: usize, byte: u8) -> Option<usize> {
        let mut at = self.0[parent].first_child as usize;
        while self.0.get(at)?.byte != byte {
            at = self.0[at].next_sibling as usize;
        }
        Some(at)
    }

    fn add_child(&mut self, parent: usize, byte: u8) -> usize {
        let at = self.0.len();
        let next_sibling = std::mem::replace(&mut self.0[parent].first_child, at as u32);
        self.0.push(Node { byte, first_child: NONE, next_sibling, best: f32::MIN });
        at
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_promises_its_best_tag() {
        let trie = Trie::new([("car", 1.0), ("carousel", 3.0), ("cat", 2.0), ("ice cream", 0.5)]);
        let best = ["ca", "cat", "ice c", "cab"].map(|prefix| trie.best(prefix));
        assert_eq!(best, [Some(3.0), Some(2.0), Some(0.5), None]);
    }
}
