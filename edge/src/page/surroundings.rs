//! Finds the pictures of a page's own content, and the text that speaks of each.

use std::collections::{HashMap, HashSet};

use ego_tree::NodeId;
use ego_tree::iter::Edge;
use saytag_common::word_classes::is_in;
use saytag_proto::v1::{Passage, Place};
use scraper::{ElementRef, Html, Node};

/// Elements, and words of classes, ids and roles, that are about the site and not about the page.
const FURNITURE: &str = "nav aside footer form button select nav navbar navigation menu sidebar footer masthead ad ads advert advertisement adverts banner sponsor \
    sponsored promo promos related recommended recirc trending popular teaser outbrain taboola share sharing social comment comments newsletter subscribe \
    signup cookie logo icon avatar byline author widget navbox breadcrumb breadcrumbs modal complementary contentinfo credit credits copyright editsection math";
const UNSEEN: &str = "script style noscript template svg sup head iframe math";
const HIDING: [&str; 2] = ["display:none", "visibility:hidden"];
const BLOCKS: &str = "p h1 h2 h3 h4 h5 h6 li td th dd dt blockquote div figcaption figure section article body";
const CAPTIONS: &str = "figcaption caption thumbcaption gallerytext legend cutline";
const ORNAMENTS: &str = "logo icon sprite spacer pixel avatar blank beacon badge button placeholder";
/// What follows these in a caption names who made the picture.
const CREDITS: [&str; 7] = ["photo:", "photo by", "image:", "credit", "photograph:", "photograph by", "©"];
/// A page has a body of prose if there is so much of it. What follows that is about other pages.
const LEAST_PROSE: usize = 1500;
const SMALLEST: u32 = 80;
/// A shorter text is a label, not a paragraph.
const SHORTEST_PARAGRAPH: usize = 40;
const LONGEST_PASSAGE: usize = 1500;
pub const MOST_PICTURES: usize = 1000;
/// A caption is found at most so many levels above its picture.
const LEVELS: usize = 5;

pub struct Picture {
    pub source: String,
    pub passages: Vec<Passage>,
}

fn is_called(element: &scraper::node::Element, list: &str) -> bool {
    let labels = ["class", "id", "role"].into_iter().filter_map(|name| element.attr(name));
    is_in(list, element.name())
        || labels.flat_map(|label| label.split(|c: char| !c.is_ascii_alphabetic())).any(|word| is_in(list, word))
}

enum Item<'a> {
    /// With whether it follows the body of prose.
    Picture(ElementRef<'a>, bool),
    /// With its block.
    Text(Place, String, ElementRef<'a>),
}

/// The content in its order.
fn items(page: &Html) -> Vec<Item<'_>> {
    // A wrapper may be called "with-sidebar", so what holds much of the prose is never furniture.
    let mut prose: HashMap<NodeId, usize> = HashMap::new();
    for edge in page.tree.root().traverse() {
        if let Edge::Close(node) = edge {
            let is_prose = node.parent().and_then(ElementRef::wrap).is_some_and(|parent| parent.value().name() == "p");
            let own = node.value().as_text().filter(|_| is_prose).map_or(0, |text| text.len())
                + prose.get(&node.id()).unwrap_or(&0);
            node.parent().into_iter().for_each(|parent| *prose.entry(parent.id()).or_default() += own);
        }
    }
    let much = prose.get(&page.tree.root().id()).map_or(0, |all| all * 2 / 5);
    let all = prose.get(&page.tree.root().id()).copied().unwrap_or(0);
    let holds_most = |element: &ElementRef| {
        element.value().name() != "p"
            && all >= LEAST_PROSE
            && prose.get(&element.id()).is_some_and(|own| 4 * own >= 3 * all)
    };
    let (body, mut is_past_body) =
        (page.root_element().descendent_elements().filter(holds_most).last().map(|body| body.id()), false);
    let is_left_out = |element: ElementRef| {
        let (value, is_hidden) = (
            element.value(),
            element.attr("hidden").is_some()
                || element
                    .attr("style")
                    .is_some_and(|style| HIDING.iter().any(|rule| style.replace(' ', "").contains(rule))),
        );
        let is_sites_header = value.name() == "header"
            && !element
                .ancestors()
                .filter_map(ElementRef::wrap)
                .any(|above| is_in("article main figure", above.value().name()));
        let is_wrapper = is_in("html body main", value.name())
            || (!is_in("nav aside footer", value.name()) && prose.get(&element.id()).is_some_and(|own| *own > much));
        is_in(UNSEEN, value.name()) || ((is_hidden || is_sites_header || is_called(value, FURNITURE)) && !is_wrapper)
    };

    let (mut items, mut blocks, mut skipped) = (Vec::new(), Vec::<(ElementRef, Place)>::new(), None);
    let (mut text, mut linked, mut links) = (String::new(), 0, 0usize);
    for edge in page.tree.root().traverse() {
        let (Edge::Open(node) | Edge::Close(node), opens) = (edge, matches!(edge, Edge::Open(_)));
        let Some(element) = ElementRef::wrap(node).filter(|_| skipped.is_none()) else {
            if let (Node::Text(words), None, true) = (node.value(), skipped, opens) {
                text += words;
                linked += if links > 0 { words.trim().len() } else { 0 };
            }
            skipped = skipped.filter(|id| opens || *id != node.id());
            continue;
        };
        let (name, is_caption) = (
            element.value().name(),
            is_called(element.value(), CAPTIONS)
                && !element.descendent_elements().any(|each| each.value().name() == "img"),
        );
        if opens && is_left_out(element) {
            skipped = Some(node.id());
            continue;
        }
        if is_caption || is_in(BLOCKS, name) || name == "img" {
            let (words, linked) = (
                std::mem::take(&mut text).split_whitespace().collect::<Vec<_>>().join(" "),
                std::mem::take(&mut linked),
            );
            let is_prose = words.len() >= SHORTEST_PARAGRAPH && 2 * linked < words.len();
            let block =
                blocks.last().filter(|(_, place)| !words.is_empty() && (*place != Place::Paragraph || is_prose));
            items.extend(block.map(|&(block, place)| Item::Text(place, words, block)));
            let place = match blocks.last().map(|(_, place)| *place) {
                _ if is_caption => Place::Caption,
                Some(Place::Caption) => Place::Caption,
                _ if is_in("h1 h2 h3 h4 h5 h6", name) => Place::Heading,
                _ => Place::Paragraph,
            };
            if opens { blocks.push((element, place)) } else { _ = blocks.pop() }
        }
        is_past_body |= !opens && Some(node.id()) == body;
        match name {
            "img" if opens => items.push(Item::Picture(element, is_past_body)),
            "a" => links = if opens { links + 1 } else { links.saturating_sub(1) },
            "br" => text.push(' '),
            _ => {}
        }
    }
    items
}

/// A lazy page keeps the real address apart, and a blank picture in `src`.
fn source_of<'a>(image: ElementRef<'a>) -> Option<&'a str> {
    let in_set = |name| image.attr(name)?.split_whitespace().next();
    let plain = |name| image.attr(name).map(str::trim).filter(|source| !source.is_empty());
    let saved = plain("src").filter(|source| source.contains("_files/"));
    saved
        .or_else(|| ["data-src", "data-original", "data-lazy-src"].into_iter().find_map(plain))
        .or(in_set("data-srcset"))
        .or(plain("src"))
        .or(in_set("srcset"))
}

fn file_name(source: &str) -> String {
    let name = source
        .split(['?', '#'])
        .next()
        .and_then(|path| path.rsplit('/').next())
        .filter(|_| !source.starts_with("data:"))
        .unwrap_or_default();
    let name: String = url::form_urlencoded::parse(name.as_bytes()).map(|(text, _)| text).collect();
    name.rsplit_once('.').map_or(&*name, |(stem, _)| stem).replace(['_', '-', '.'], " ")
}

fn is_content(image: ElementRef, name: &str, has_caption: bool) -> bool {
    let is_small = ["width", "height"].iter().any(|side| {
        image
            .attr(side)
            .and_then(|size| size.trim_end_matches("px").parse().ok())
            .is_some_and(|size: u32| size < SMALLEST)
    });
    // A picture that leads to another page is an advert for that one, unless it leads to its own larger self.
    let link = image
        .ancestors()
        .take(LEVELS)
        .filter_map(ElementRef::wrap)
        .find_map(|above| above.attr("href").filter(|_| above.value().name() == "a"));
    let leads_away = link.is_some_and(|link| {
        !link.starts_with('#')
            && ![".jp", ".png", ".gif", ".webp", ".svg"].iter().any(|ending| link.to_lowercase().contains(ending))
    });
    let side = |part: &str| part.parse().is_ok_and(|size: u32| size < SMALLEST);
    let is_small = is_small
        || name
            .split(' ')
            .filter_map(|word| word.split_once('x'))
            .any(|(width, height)| width.len() > 1 && height.len() > 1 && side(height) && width.parse::<u32>().is_ok());
    !is_small && (has_caption || (!leads_away && !name.split(' ').any(|word| is_in(ORNAMENTS, word))))
}

/// Without who made the picture: "Photo: Ann Lee", "Ann Lee/Agency", or "(Ann Lee)" if it stands apart or names the page's author.
fn without_credit<'a>(text: &'a str, author: &str) -> &'a str {
    let marked = CREDITS.iter().filter_map(|mark| text.to_ascii_lowercase().find(mark)).filter(|&at| at > 0).min();
    let text = text[..marked.unwrap_or(text.len())].trim();
    let (start, last) = text.split_at(text.trim_end_matches(['.', ')']).rfind(['.', '(']).unwrap_or(0));
    let names = last
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty())
        .all(|word| word.starts_with(char::is_uppercase) || word == "via");
    let stands_apart = start.is_empty() || start.trim_end().ends_with('.') || last.trim_matches(['(', ')']) == author;
    if names && (last.contains('/') || (last.starts_with('(') && stands_apart)) { start } else { text }
}

/// The page's `<base>`, and its pictures, up to one more than [`MOST_PICTURES`].
pub fn of(page: &Html) -> (Option<String>, Vec<Picture>) {
    let first = |name: &str| page.root_element().descendent_elements().find(|element| element.value().name() == name);
    let title = first("title").map(|title| title.text().collect::<String>()).unwrap_or_default();
    let author = page.root_element().descendent_elements().find(|element| element.attr("name") == Some("author"));
    let author = author.and_then(|meta| meta.attr("content")).unwrap_or_default();
    // The site's name follows a dash or a bar.
    let title = [" - ", " | ", " – ", " — "]
        .iter()
        .fold(title.as_str(), |title, mark| title.split(mark).next().unwrap_or(title));
    let (items, mut pictures, mut seen) = (items(page), Vec::new(), HashSet::new());
    for (at, item) in items.iter().enumerate() {
        let Item::Picture(image, is_past_body) = item else { continue };
        let Some(source) = source_of(*image).filter(|_| pictures.len() <= MOST_PICTURES) else { continue };
        let above: Vec<NodeId> = image
            .ancestors()
            .take(LEVELS)
            .filter(|node| ElementRef::wrap(*node).is_some_and(|each| !is_in("html body", each.value().name())))
            .map(|node| node.id())
            .collect();
        let caption_of = |item: &Item| match item {
            Item::Text(Place::Caption, text, block) => {
                block.ancestors().take(LEVELS).any(|node| above.contains(&node.id())).then(|| text.clone())
            }
            _ => None,
        };
        let mut captions: Vec<String> = items[at + 1..].iter().map_while(caption_of).collect();
        if captions.is_empty()
            && (at < 2 || !matches!(items[at - 2], Item::Picture(..)))
            && image.ancestors().take(2).filter_map(ElementRef::wrap).any(|each| each.value().name() == "figure")
        {
            captions.extend(items[..at].last().and_then(caption_of));
        }
        let name = file_name(source);
        if (*is_past_body && captions.is_empty())
            || !is_content(*image, &name, !captions.is_empty())
            || !seen.insert(source)
        {
            continue;
        }
        let text_at = |wanted: Place| {
            move |item: &'_ Item| {
                if let Item::Text(place, text, _) = item
                    && *place == wanted
                {
                    Some(text.clone())
                } else {
                    None
                }
            }
        };
        let in_section = |item: &&Item| !matches!(item, Item::Text(Place::Heading, ..));
        let before = items[..at].iter().rev().take_while(in_section).filter_map(text_at(Place::Paragraph)).take(1);
        let after = items[at..].iter().take_while(in_section).filter_map(text_at(Place::Paragraph)).take(2);
        let own = ["alt", "title"]
            .into_iter()
            .filter_map(|name| image.attr(name))
            .filter(|text| !captions.iter().any(|caption| caption == text.trim()));
        let texts = (own
            .map(|text| (Place::Alt, text.to_owned()))
            .chain(captions.iter().map(|text| (Place::Caption, text.clone()))))
        .chain([(Place::FileName, name), (Place::Title, title.to_owned())])
        .chain(items[..at].iter().rev().find_map(text_at(Place::Heading)).map(|text| (Place::Heading, text)))
        .chain(before.chain(after).map(|text| (Place::Paragraph, text)));
        let passage = |(place, text): (Place, String)| {
            let text = if matches!(place, Place::Alt | Place::Caption) { without_credit(&text, author) } else { &text };
            Passage { place: place.into(), text: text.chars().take(LONGEST_PASSAGE).collect() }
        };
        pictures.push(Picture { source: source.to_owned(), passages: texts.take(50).map(passage).collect() });
    }
    (first("base").and_then(|base| base.attr("href")).map(str::to_owned), pictures)
}
