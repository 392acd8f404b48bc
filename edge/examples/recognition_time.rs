//! Prints the seconds that decoding a memo and listening to it take, with a warm model: `recognition_time MEMO`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use saytag::audio::Recording;
use saytag::model::Model;
use saytag::recognizer::{self, Spotter, Vocabulary, Watchlist, Whisper};
use saytag_common::personal::Personal;
use saytag_common::{Models, starter};

fn main() -> Result<()> {
    let memo = PathBuf::from(std::env::args_os().nth(1).context("give a memo")?);
    let vocabulary = Vocabulary::new(Models::new(starter::counts(), Personal::default()));
    let mut session = Arc::new(Whisper::load(&Model::default().fetch(false)?, true)?).session()?;
    let (watchlist, threads) =
        (Watchlist::new(&[], &vocabulary.models.lexicon), std::thread::available_parallelism()?.get());
    let mut time = || {
        let start = Instant::now();
        recognizer::listen(
            &mut session,
            &vocabulary,
            &mut Spotter::new(&watchlist),
            &Recording::open(&memo)?.decode()?,
            || threads,
        )?;
        anyhow::Ok(start.elapsed().as_secs_f64())
    };
    println!("{}", time()?.min(time()?));
    Ok(())
}
