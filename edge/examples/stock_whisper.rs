//! The benchmark's first peer: whisper.cpp as it is, on base.en with a prompt for lists.
//!
//! `stock_whisper THREADS full|short MEMO...` prints each transcript with its time, which leaves out loading.
//! A short window is the memo's length and 1.3 to 2.6 s, and its decoding never falls back to sampling.
//! `stock_whisper prompt` prints the prompt, and `stock_whisper model` the model's file.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use saytag::audio::Recording;
use saytag::model::Model;
use saytag::recognizer::PROMPT;
use whisper_rs::{FullParams, SamplingStrategy, WhisperContext, WhisperContextParameters};

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let threads = match arguments.next().context("give a number of threads, then memos")?.as_str() {
        "prompt" => {
            print!("{PROMPT}");
            return Ok(());
        }
        "model" => {
            print!("{}", Model::default().fetch_stock()?.display());
            return Ok(());
        }
        threads => threads.parse()?,
    };
    let is_short = arguments.next().is_some_and(|window| window == "short");
    whisper_rs::install_logging_hooks();
    let model = Model::default().fetch_stock()?;
    let mut state = WhisperContext::new_with_params(&model, WhisperContextParameters::default())?.create_state()?;
    for memo in arguments {
        let samples = Recording::open(Path::new(&memo))?.decode()?;
        let mut greedy = FullParams::new(SamplingStrategy::Greedy { best_of: 1 });
        greedy.set_n_threads(threads);
        greedy.set_initial_prompt(PROMPT);
        greedy.set_no_context(true);
        greedy.set_print_progress(false);
        if is_short {
            greedy.set_audio_ctx((samples.len() / 320 + 64).next_multiple_of(64).min(1500) as i32);
            greedy.set_temperature_inc(0.0);
            greedy.set_max_tokens(48);
        }
        let start = Instant::now();
        state.full(greedy, &samples)?;
        let seconds = start.elapsed().as_secs_f64();
        let text: String = state.as_iter().map(|segment| segment.to_string()).collect();
        println!("{}", serde_json::json!({ "text": text, "seconds": seconds }));
    }
    Ok(())
}
