//! What the search needs of a speech model: after some tokens, which may come next.

use anyhow::Result;

pub type Token = i32;

/// Pieces that are less likely than this are not followed.
const FAINTEST: f32 = -13.0;
const MOST_PIECES: usize = 64;

pub trait Decoder {
    /// The distribution of the token after `tokens`.
    fn step(&mut self, tokens: &[Token]) -> Result<Step>;
    /// The time that a timestamp stands for.
    fn seconds(&self, token: Token) -> Option<f32>;
    fn tokens(&self) -> &Tokens;
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    /// A space and the first letters of a word.
    WordStart,
    /// More letters of the same word.
    WordPart,
    Comma,
    /// The end of a sentence.
    Stop,
    /// The end of the transcript, or a timestamp.
    End,
    /// Quotes, brackets, notes of music, and the model's control tokens.
    Other,
}

const KINDS: usize = Kind::Other as usize + 1;

/// A model's tokens.
pub struct Tokens {
    text: Vec<Box<[u8]>>,
    kinds: Vec<Kind>,
}

impl Tokens {
    /// Takes each token's bytes, or else the kind of a token that is no text.
    pub fn new<'a>(tokens: impl Iterator<Item = Result<&'a [u8], Kind>>) -> Self {
        let (text, kinds) =
            tokens.map(|token| (token.unwrap_or_default().into(), token.map_or_else(|k| k, kind))).unzip();
        Self { text, kinds }
    }

    /// A token may end inside a character, which then shows as U+FFFD.
    pub fn text(&self, tokens: &[Token]) -> String {
        let bytes: Vec<u8> = tokens.iter().flat_map(|&token| &self.text[token as usize]).copied().collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub fn kind(&self, token: Token) -> Kind {
        self.kinds[token as usize]
    }
}

fn kind(text: &[u8]) -> Kind {
    // 0xE2 opens the UTF-8 of dashes, curly quotes and notes of music.
    let is_letter = |byte: u8| byte.is_ascii_alphanumeric() || (byte >= 0x80 && byte != 0xE2);
    match *text {
        [b' ', first, ..] if is_letter(first) => Kind::WordStart,
        [first, ..] if is_letter(first) => Kind::WordPart,
        [b'\'', second, ..] if is_letter(second) => Kind::WordPart,
        [b'-' | b'\'' | b'&' | b'%'] => Kind::WordPart,
        [b',' | b';' | b':' | b'/'] | [b' ', b'-'] => Kind::Comma,
        [b'.' | b'!' | b'?', ..] => Kind::Stop,
        _ => Kind::Other,
    }
}

/// One distribution over the next token, cut down to what the search reads.
#[derive(Debug, Clone)]
pub struct Step {
    /// The pieces of words that are not too faint, with their log-probabilities. The likely ones are first.
    pub pieces: Vec<(Token, f32)>,
    probability: [f32; KINDS],
    likeliest: [Token; KINDS],
}

impl Step {
    pub fn new(logits: &[f32], tokens: &Tokens) -> Self {
        let highest = logits.iter().copied().fold(f32::MIN, f32::max);
        let (mut probability, mut likeliest, mut best) = ([0.0; KINDS], [0; KINDS], [f32::MIN; KINDS]);
        let mut pieces = Vec::new();
        for (token, (&logit, &kind)) in logits.iter().zip(&tokens.kinds).enumerate() {
            let logit = logit - highest;
            if logit > best[kind as usize] {
                (best[kind as usize], likeliest[kind as usize]) = (logit, token as Token);
            }
            // The rest cannot add up to anything, and their exponentials would cost more than the search.
            if logit > FAINTEST - 2.0 {
                probability[kind as usize] += logit.exp();
            }
            if logit > FAINTEST && matches!(kind, Kind::WordStart | Kind::WordPart) {
                pieces.push((token as Token, logit));
            }
        }
        let total: f32 = probability.iter().sum();
        let (likely, order) = (pieces.len().min(MOST_PIECES), |a: &(Token, f32), b: &(Token, f32)| b.1.total_cmp(&a.1));
        if likely < pieces.len() {
            pieces.select_nth_unstable_by(likely, order);
        }
        pieces[..likely].sort_unstable_by(order);
        pieces.iter_mut().for_each(|(_, logit)| *logit -= total.ln());
        Self { pieces, probability: probability.map(|share| share / total), likeliest }
    }

    /// Best first.
    pub fn likely_pieces(&self) -> &[(Token, f32)] {
        &self.pieces[..self.pieces.len().min(MOST_PIECES)]
    }

    /// The probability that the next token is of this kind.
    pub fn chance(&self, kind: Kind) -> f32 {
        self.probability[kind as usize]
    }

    pub fn likeliest(&self, kind: Kind) -> Token {
        self.likeliest[kind as usize]
    }
}
