//! whisper.cpp behind the [`Decoder`] trait: one short encoder pass, then a decoder that can rewind.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use whisper_rs::{FullParams, SamplingStrategy, WhisperContext, WhisperContextParameters, WhisperState};

use super::PROMPT;
use super::decoder::{Decoder, Kind, Step, Token, Tokens};
use crate::audio::RATE;

const SAMPLES_PER_POSITION: usize = 320;

/// How a stretch of speech is shown to a model, and how far its word that there is none counts.
struct Framing {
    /// Samples of silence in front. Without them, stock Whisper often skips the first word of a noisy memo.
    lead: usize,
    /// Positions of silence after the speech. With fewer, the decoder cannot tell that it has ended.
    padding: usize,
    shortest_window: usize,
    /// In nats, for each unit of the probability that nobody speaks. With the adapter, even a few percent tell of a bark.
    doubt: f32,
    /// That probability can be high for clear speech too.
    most_doubt: f32,
}

const STOCK: Framing = Framing { lead: RATE * 3 / 10, padding: 48, shortest_window: 144, doubt: 4.0, most_doubt: 1.6 };
const ADAPTED: Framing = Framing { lead: 0, padding: 4, shortest_window: 48, doubt: 50.0, most_doubt: 2.4 };

/// ggml's threads spin while they wait for each other, hundreds of times in each step. On a machine
/// that is busy with other work, a second one makes the decoder ten times slower.
const DECODER_THREADS: usize = 1;

/// The weights, which all workers share.
pub struct Whisper {
    context: WhisperContext,
    tokens: Tokens,
    framing: Framing,
    /// The prompt, and the start of a transcript.
    opening: Vec<Token>,
    /// What follows the opening: the language, the task, and the first timestamp.
    task: Vec<Token>,
}

impl Whisper {
    pub fn load(path: &Path, adapted: bool) -> Result<Self> {
        // With no logger behind them, the hooks keep whisper.cpp quiet.
        whisper_rs::install_logging_hooks();
        let context = WhisperContext::new_with_params(path, WhisperContextParameters::default())
            .ok()
            .with_context(|| format!("{}: not a whole whisper.cpp model", path.display()))?;
        let (end, first_timestamp) = (context.token_eot(), context.token_beg());
        let tokens = Tokens::new((0..context.n_vocab()).map(|token| match token {
            _ if token < end => context.token_to_bytes(token).map_err(|_| Kind::Other),
            _ if token == end || token >= first_timestamp => Err(Kind::End),
            _ => Err(Kind::Other),
        }));
        let mut opening = match adapted {
            true => Vec::new(),
            false => [vec![context.token_prev()], context.tokenize(PROMPT, PROMPT.len())?].concat(),
        };
        opening.push(context.token_sot());
        let mut task = Vec::new();
        if context.is_multilingual() {
            task.extend([context.token_lang(0), context.token_transcribe()]);
        }
        // With timestamps, the decoder of a short window is far better at stopping.
        task.push(first_timestamp);
        Ok(Self { context, tokens, framing: if adapted { ADAPTED } else { STOCK }, opening, task })
    }

    pub fn session(self: &Arc<Self>) -> Result<Session> {
        Ok(Session { model: self.clone(), state: self.context.create_state()?, cached: Vec::new() })
    }
}

/// The buffers of one worker.
pub struct Session {
    model: Arc<Whisper>,
    state: WhisperState,
    /// The tokens in the decoder's cache, the opening included.
    cached: Vec<Token>,
}

impl Session {
    pub(super) fn lead(&self) -> usize {
        self.model.framing.lead
    }

    /// Encodes up to 30 s, and returns the model's doubt that they hold speech, in nats.
    pub fn encode(&mut self, samples: &[f32], threads: usize) -> Result<f32> {
        let model = self.model.clone();
        let context = &model.context;
        let Framing { padding, shortest_window, doubt, most_doubt, .. } = model.framing;
        let positions = (samples.len() / SAMPLES_PER_POSITION + padding).max(shortest_window).next_multiple_of(16);
        // Only `full` can shorten the encoder's window. Asked for 100 ms, it does that, computes
        // the spectrogram, and stops.
        let mut shorten = FullParams::new(SamplingStrategy::Greedy { best_of: 1 });
        shorten.set_audio_ctx(context.n_audio_ctx().min(positions as i32));
        shorten.set_duration_ms(100);
        shorten.set_print_progress(false);
        shorten.set_n_threads(threads as i32);
        self.state.full(shorten, samples)?;
        self.state.encode(0, threads)?;
        self.cached.clear();

        let logits = self.logits(self.model.opening.clone())?;
        let silence = logits[context.token_nosp() as usize];
        Ok(most_doubt.min(doubt / logits.iter().map(|logit| (logit - silence).exp()).sum::<f32>()))
    }

    fn logits(&mut self, tokens: Vec<Token>) -> Result<&[f32]> {
        ensure!(tokens.len() < self.model.context.n_text_ctx() as usize, "the transcript outgrew the model");
        let last = tokens.len() - 1;
        let shared = self.cached.iter().zip(&tokens[..last]).take_while(|(a, b)| a == b).count();
        if shared < last {
            self.state.decode(&tokens[shared..last], shared, DECODER_THREADS)?;
        }
        // `get_logits` is only right after a call with one token.
        self.state.decode(&tokens[last..], last, DECODER_THREADS)?;
        self.cached = tokens;
        Ok(self.state.get_logits()?)
    }
}

impl Decoder for Session {
    fn step(&mut self, tokens: &[Token]) -> Result<Step> {
        let model = self.model.clone();
        let logits = self.logits([&model.opening, &model.task, tokens].concat())?;
        Ok(Step::new(logits, &model.tokens))
    }

    fn seconds(&self, token: Token) -> Option<f32> {
        let position = usize::try_from(token - self.model.context.token_beg()).ok()?;
        Some((position * SAMPLES_PER_POSITION) as f32 / RATE as f32)
    }

    fn tokens(&self) -> &Tokens {
        &self.model.tokens
    }
}
