//! From the sound of a memo to its transcript, and an N-best list for each spoken tag.

mod decoder;
mod slots;
mod spotting;
mod stretches;
mod transcription;
mod vocabulary;
mod whisper;
mod word_search;

use anyhow::Result;
use saytag_common::Candidate;

pub use self::spotting::{Spotter, Watchlist};
pub use self::vocabulary::Vocabulary;
pub use self::whisper::{Session, Whisper};
use crate::audio::RATE;

/// Shown to a model without an adapter as earlier text, so that it puts commas between tags.
pub const PROMPT: &str = " Photo tags: harbor, portrait, bicycle, autumn.";

/// Noise draws words from the decoder too, but improbable ones. Only the first few tell: further
/// on, a made-up sentence is sure of itself.
const OPENING_WORDS: usize = 6;
/// Their mean log-probability has to reach this, and more as the model doubts that anybody speaks.
const LEAST_LOG_PROB: f32 = -3.0;
/// One bark or bang may well sound like one word.
const LEAST_FOR_ONE_WORD: f32 = -2.3;

/// The decoder may stop at a long pause. What follows is heard by itself, from so many seconds after its timestamp.
const END_SLACK: f32 = 0.4;

#[derive(Debug, Default)]
pub struct Heard {
    pub transcript: String,
    pub lists: Vec<Vec<Candidate>>,
}

/// Listens to 16 kHz samples. `threads` is asked before each stretch, since other workers come and go.
pub fn listen(
    session: &mut Session,
    vocabulary: &Vocabulary,
    spotter: &mut Spotter,
    samples: &[f32],
    threads: impl Fn() -> usize,
) -> Result<Heard> {
    let mut heard = Heard::default();
    let lead = vec![0.0; session.lead()];
    for stretch in stretches::of(samples) {
        let mut rest = &stretch[..];
        while !rest.is_empty() {
            let framed = [&lead, rest].concat();
            let doubt = session.encode(&framed, threads())?;
            let (words, early_end) =
                transcription::transcribe(session, vocabulary, spotter, framed.len() as f32 / RATE as f32)?;
            if !is_speech(&words, doubt) {
                break;
            }
            let transcript = words.iter().flat_map(|word| [&word.text, word.mark.as_deref().unwrap_or("")]).collect();
            heard.append(Heard { transcript, lists: slots::lists(&words, &vocabulary.models) });
            let next = early_end.map(|seconds| ((seconds + END_SLACK) * RATE as f32) as usize - lead.len());
            rest = next.filter(|&next| next > 0).and_then(|next| rest.get(next..)).unwrap_or_default();
        }
    }
    Ok(heard)
}

fn is_speech(words: &[transcription::Spoken], doubt: f32) -> bool {
    let opening = &words[..words.len().min(OPENING_WORDS)];
    let log_prob: f32 = opening.iter().map(|word| word.candidates[0].log_prob).sum();
    let least = if words.len() == 1 { LEAST_FOR_ONE_WORD } else { LEAST_LOG_PROB };
    log_prob > opening.len() as f32 * (least + doubt)
}

impl Heard {
    pub fn append(&mut self, more: Self) {
        self.transcript = format!("{} {}", self.transcript, more.transcript.trim()).trim().to_owned();
        self.lists.extend(more.lists);
    }
}
