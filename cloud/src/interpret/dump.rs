//! The articles of a MediaWiki XML dump, as plain paragraphs.

use std::io::{BufRead, Read};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use parse_wiki_text_2::{Configuration, Node, ParseError};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Article;
use super::sentences::HOLE;

const LARGEST_PAGE: u64 = 64 << 20;
/// So much of a page's markup gives more text than the index keeps.
const LONGEST_MARKUP: usize = 48 << 10;
/// Some broken markup takes the parser exponential time.
const PATIENCE: Duration = Duration::from_secs(1);
const CUT_SHORT: &str = "the dump is cut short or damaged, and nothing of it was imported; download it again";
/// Templates that only annotate a sentence, by the start of their names.
const NOTES: [&str; 14] = [
    "citation",
    "cite",
    "cn",
    "fact",
    "sfn",
    "efn",
    "refn",
    "rp",
    "ref",
    "when",
    "who",
    "clarify",
    "dead link",
    "anchor",
];

/// A page of the main namespace that is no redirect, with its markup for text.
pub fn pages(mut dump: impl BufRead, mut each: impl FnMut(Article) -> Result<()>) -> Result<()> {
    let (mut bytes, mut site) = (Vec::new(), String::new());
    while !bytes.ends_with(b"</mediawiki>") {
        let room = LARGEST_PAGE.saturating_sub(bytes.len() as u64);
        ensure!(room > 0, "a page of it is larger than 64 MiB, and nothing of it was imported");
        ensure!(dump.by_ref().take(room).read_until(b'>', &mut bytes).context(CUT_SHORT)? > 0, CUT_SHORT);
        let Some(element) = ["page", "base"].into_iter().find(|name| {
            bytes
                .strip_suffix(b">")
                .and_then(|rest| rest.strip_suffix(name.as_bytes()))
                .is_some_and(|rest| rest.ends_with(b"</"))
        }) else {
            continue;
        };
        let text = String::from_utf8_lossy(&bytes);
        let document = roxmltree::Document::parse(&text[text.rfind(&format!("<{element}>")).context(CUT_SHORT)?..])
            .context(CUT_SHORT)?;
        let field = |name: &str| {
            document.descendants().rfind(|node| node.has_tag_name(name)).map(|node| node.text().unwrap_or_default())
        };
        if let Some(base) = field("base") {
            site = base[..base.rfind('/').map_or(0, |slash| slash + 1)].to_owned();
        } else if let (Some(title), Some(text), None, Some("0") | None) =
            (field("title"), field("text"), field("redirect"), field("ns"))
        {
            let licence = if site.contains(".wikipedia.org/") { "CC BY-SA" } else { "" };
            each(Article {
                title: title.into(),
                text: text.into(),
                link: link(&site, title),
                licence: licence.into(),
            })?;
        }
        bytes.clear();
    }
    // This reads the last checksum.
    std::io::copy(&mut dump, &mut std::io::sink()).context(CUT_SHORT).map(drop)
}

/// Empty without a site.
pub fn link(site: &str, title: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~')
        .remove(b'(')
        .remove(b')')
        .remove(b',')
        .remove(b':');
    if site.is_empty() {
        String::new()
    } else {
        format!("{site}{}", utf8_percent_encode(&title.replace(' ', "_"), ESCAPED))
    }
}

/// Lists, tables, headings, pictures and notes are left out.
pub fn plain_text(markup: &str) -> String {
    static WIKI: LazyLock<Configuration> = LazyLock::new(Configuration::default);
    let end = markup.match_indices("\n\n").map(|(at, _)| at).find(|&at| at > LONGEST_MARKUP).unwrap_or(markup.len());
    let mut text = String::new();
    let (Ok(parsed) | Err(ParseError::TimedOut { output: parsed, .. })) =
        WIKI.parse_with_timeout(&markup[..end], PATIENCE);
    write(&parsed.nodes, &mut text);
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

fn write(nodes: &[Node], text: &mut String) {
    // The parser gives the letters after a piped link twice: within it, and as the next text.
    let mut linked = 0usize;
    for node in nodes {
        let is_within_a_sentence = !text.trim_end_matches([' ', '"']).ends_with(['.', '\n']) && !text.trim().is_empty();
        match node {
            Node::Text { value, start, .. } => {
                let new = value.get(linked.saturating_sub(*start)..).unwrap_or_default();
                text.extend(new.chars().map(|c| if c.is_whitespace() { ' ' } else { c }))
            }
            Node::CharacterEntity { character, .. } => {
                text.push(if character.is_whitespace() { ' ' } else { *character })
            }
            Node::Link { text: shown, end, .. } => {
                write(shown, text);
                linked = *end;
            }
            Node::Template { name, .. } if matches!(name.first(), Some(Node::Text { value, .. }) if NOTES.iter().any(|note| value.to_lowercase().starts_with(note))) =>
                {}
            Node::Tag { name, .. } if name == "ref" => {}
            Node::Template { .. }
            | Node::Tag { .. }
            | Node::ExternalLink { .. }
            | Node::Parameter { .. }
            | Node::StartTag { .. } => text.extend(is_within_a_sentence.then_some(HOLE)),
            Node::Bold { .. }
            | Node::Italic { .. }
            | Node::BoldItalic { .. }
            | Node::Comment { .. }
            | Node::EndTag { .. }
            | Node::Image { .. }
            | Node::Category { .. }
            | Node::MagicWord { .. } => {}
            _ => text.push('\n'),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn markup_gives_its_prose_and_a_hole_where_a_template_stood() {
        let markup = "{{Infobox|a=b}}\n'''Pandas''' eat [[Bamboo|bamboo]]s{{cn}}.<ref>X</ref> They weigh {{convert|9|kg}}.\n== Life ==\n* a\n[[File:A.jpg|thumb|A [[cub]]]]\nCubs&nbsp;play.";
        assert_eq!(super::plain_text(markup), "Pandas eat bamboos. They weigh \u{FFFD}.\nCubs play.");
    }
}
