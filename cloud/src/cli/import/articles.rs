//! `saytag-cloud import articles`: builds an index beside the store, and hands it over only when it is whole.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::mpsc;

use anyhow::{Result, ensure};
use bzip2::bufread::MultiBzDecoder;
use flate2::bufread::MultiGzDecoder;
use saytag_cloud::datasets::{Dataset, Import, Kind};
use saytag_cloud::interpret::index::Writer;
use saytag_cloud::interpret::{Article, dump};
use saytag_cloud::library::Piece;
use saytag_cloud::store::Store;
use saytag_files::console::Failures;
use saytag_files::{has_extension, home, json_lines, no_panic};

const PIECE_BYTES: u64 = 4 << 20;
const DUMP: &str = "<mediawiki";

#[derive(clap::Args)]
pub struct Credit {
    /// What comes before a title in its link, such as https://simple.wikipedia.org/wiki/ [default: the dump's]
    #[arg(long, value_name = "URL", alias = "url")]
    link: Option<String>,
    /// Shown with each sentence, such as "CC BY-SA 3.0" [default: CC BY-SA for a dump of Wikipedia]
    #[arg(long, value_name = "TEXT", alias = "license")]
    licence: Option<String>,
}

pub async fn import(path: &Path, credit: &Credit, store: &dyn Store, failures: &mut Failures) -> Result<Dataset> {
    let cache = crate::cli::home()?.join("cache");
    let folder = home::create(&cache).and_then(|()| Ok(tempfile::tempdir_in(&cache)?))?;
    let (writer, mut content, mut count) = (Writer::create(folder.path())?, blake3::Hasher::new(), 0);
    read(path, failures, |article| {
        let link = credit.link.as_ref().map_or(article.link, |site| dump::link(site, &article.title));
        let article = Article { link, licence: credit.licence.clone().unwrap_or(article.licence), ..article };
        [&article.title, &article.text, &article.link, &article.licence]
            .iter()
            .for_each(|part| _ = content.update(part.as_bytes()));
        count += 1;
        writer.add(&article)
    })?;
    ensure!(count > 0, "it holds no article");
    writer.finish()?;

    let mut import = Import::new(store, Kind::Articles, path);
    let outcome = async {
        for entry in fs::read_dir(folder.path())?
            .flatten()
            .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        {
            let mut file = File::open(entry.path())?;
            for _ in 0..entry.metadata()?.len().div_ceil(PIECE_BYTES) {
                let mut piece: Piece = (entry.file_name().display().to_string(), Vec::new());
                file.by_ref().take(PIECE_BYTES).read_to_end(&mut piece.1)?;
                import.add(&piece, std::mem::take(&mut count)).await?;
            }
        }
        Ok(())
    };
    let outcome = outcome.await;
    import.known_by(content).finish(outcome).await
}

fn read(path: &Path, failures: &mut Failures, mut add: impl FnMut(Article) -> Result<()>) -> Result<()> {
    let file = BufReader::new(File::open(path)?);
    let mut text: Box<dyn BufRead + Send> = match () {
        _ if has_extension(path, &["bz2"]) => Box::new(BufReader::new(MultiBzDecoder::new(file))),
        _ if has_extension(path, &["gz"]) => Box::new(BufReader::new(MultiGzDecoder::new(file))),
        _ => Box::new(file),
    };
    // What cannot be unpacked is left to the reader of dumps, which says so.
    let start = text.fill_buf().map_or_else(|_| DUMP.into(), |start| String::from_utf8_lossy(start).into_owned());
    if start.chars().find(|&c| "<{".contains(c)) == Some('{') {
        let mut lines = json_lines::read(text).peekable();
        while let Some((line, article)) = lines.next() {
            let is_last = lines.peek().is_none();
            let is_slip = |error: &serde_json::Error| !(error.is_eof() && is_last);
            match article {
                Ok(article) => add(article)?,
                Err(error) if error.downcast_ref().is_some_and(is_slip) => failures.report(&format!(
                    "{}: line {line}: {error}; a line has to be UTF-8, and like {{\"title\":\"...\",\"text\":\"...\"}}",
                    path.display()
                )),
                Err(error) => {
                    return Err(error.context(format!(
                        "it is cut short or damaged at line {line}, and nothing of it was imported"
                    )));
                }
            }
        }
        return Ok(());
    }
    ensure!(start.contains(DUMP), "it is neither a MediaWiki dump nor JSON lines");
    // Unpacking has a thread of its own, since it is the slowest part.
    let (sender, pages) = mpsc::sync_channel(64);
    std::thread::scope(|scope| {
        let reader = scope.spawn(move || dump::pages(text, |page| Ok(sender.send(page)?)));
        let plain =
            |page: Article| Article { text: no_panic(|| Ok(dump::plain_text(&page.text))).unwrap_or_default(), ..page };
        pages.into_iter().map(plain).filter(|article| !article.text.is_empty()).try_for_each(add)?;
        reader.join().expect("reading does not panic")
    })
}
