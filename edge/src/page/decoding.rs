//! From a page's bytes to its tree, as a browser does it.

use anyhow::{Result, ensure};
use encoding_rs::{Encoding, WINDOWS_1252, X_USER_DEFINED};
use saytag_common::word_classes::is_in;
use scraper::{Html, Selector};

/// Browsers also obey a declaration that comes later than the standard's 1,024 bytes.
const HEAD: usize = 16 << 10;
/// The parser's time grows with the square of the depth.
const DEEPEST: isize = 5000;
/// Elements that need no end tag.
const OPEN_ENDED: &str =
    "area base br col dd dt embed hr img input li link meta option p param path source td th tr track wbr";

fn charset_of(content_type: &str) -> Option<&'static Encoding> {
    let rest =
        content_type.to_ascii_lowercase().split_once("charset")?.1.trim_start_matches([' ', '=', '"', '\'']).to_owned();
    Encoding::for_label(rest.split([';', '"', '\'', ' ']).next()?.as_bytes())
}

/// A byte order mark comes first, then the server's word, then the page's own.
pub fn parse(bytes: &[u8], content_type: &str) -> Result<Html> {
    let declared = || {
        let head = Html::parse_document(&WINDOWS_1252.decode(&bytes[..bytes.len().min(HEAD)]).0);
        let of_meta = |meta: scraper::ElementRef| match meta.attr("charset") {
            Some(label) => Encoding::for_label(label.as_bytes()),
            None => meta.attr("http-equiv").and(charset_of(meta.attr("content")?)),
        };
        let found = head.select(&Selector::parse("meta").ok()?).find_map(of_meta)?;
        Some(if found == X_USER_DEFINED { WINDOWS_1252 } else { found.output_encoding() })
    };
    let text =
        charset_of(content_type).or_else(declared).unwrap_or_else(|| crate::text::encoding_of(bytes)).decode(bytes).0;
    ensure!(!text.chars().take(1024).any(|c| c == '\0'), "it is not a web page; for a photo, give --text");
    ensure!(depth(&text) <= DEEPEST, "its elements are nested more than {DEEPEST} deep");
    Ok(Html::parse_document(&text))
}

/// A rough count, which is enough to refuse a page before the parser is stuck in it.
fn depth(text: &str) -> isize {
    let step = |tag: &str| {
        let name = tag.trim_start_matches('/').split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
        let counts = name.starts_with(char::is_alphabetic) && !is_in(OPEN_ENDED, name);
        isize::from(counts) * if tag.starts_with('/') { -1 } else { 1 }
    };
    text.split('<').skip(1).fold((0, 0), |(now, most): (isize, isize), tag| ((now + step(tag)).max(0), most.max(now))).1
}
