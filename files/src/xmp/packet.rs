//! Reads lists from an XMP packet, and exchanges them as text, so that all else stays byte for byte.
//! A round trip through an XMP toolkit would rename aliases and rewrite language alternatives.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use encoding_rs::UTF_8;
use quick_xml::encoding::detect_encoding;
use quick_xml::escape::escape;
use quick_xml::events::Event;
use roxmltree::{Document, Node};

const RDF: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#";
const MAX_DEPTH: usize = 200;
/// The parser's memory grows with the number of tags and attributes, not with the number of bytes.
const MAX_MARKUP_COUNT: usize = 1_000_000;
/// The parser compares each attribute of an element with all others.
const MAX_ELEMENT_ATTRIBUTES: usize = 2_000;
const EMPTY: &str = "<?xpacket begin=\"\u{feff}\" id=\"W5M0MpCehiHzreSzNTczkc9d\"?>
<x:xmpmeta xmlns:x=\"adobe:ns:meta/\" x:xmptk=\"saytag\">
 <rdf:RDF xmlns:rdf=\"http://www.w3.org/1999/02/22-rdf-syntax-ns#\">
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end=\"w\"?>
";

#[derive(Clone, Copy)]
pub struct Property {
    pub prefix: &'static str,
    pub namespace: &'static str,
    pub name: &'static str,
    /// `Bag`, `Seq` or `Alt`, or `None` for one plain value.
    pub array: Option<&'static str>,
}

/// A parsed packet.
pub struct Values<'a>(Document<'a>);

impl Values<'_> {
    /// The items of an array, or the one value of any other property. Blank values are left out.
    pub fn get(&self, Property { namespace, name, .. }: Property) -> Vec<String> {
        let mut values = Vec::new();
        for description in rdf(&self.0).iter().flat_map(Node::children) {
            values.extend(description.attribute((namespace, name)).map(str::to_owned));
            for element in description.children().filter(|child| child.has_tag_name((namespace, name))) {
                match element.first_element_child() {
                    Some(array) => values.extend(array.children().filter(Node::is_element).map(value)),
                    None => values.push(value(element)),
                }
            }
        }
        values.retain(|value| !value.trim().is_empty());
        values
    }
}

/// Well-formed XMP.
#[derive(Clone)]
pub struct Packet(String);

impl Packet {
    /// No bytes, or only padding, give an empty packet.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let (text, encoding, damaged) = detect_encoding(bytes).map_or(UTF_8, |found| found.encoding()).decode(bytes);
        ensure!(!damaged, "it is not {} text", encoding.name());
        let mut text = text.trim_end_matches('\0').trim_start();
        if encoding != UTF_8 && text.starts_with("<?xml ") {
            // It is written back as UTF-8, which the declaration would deny.
            text = text.split_once("?>").map_or(text, |(_, rest)| rest);
        }
        let packet = Self(if text.is_empty() { EMPTY } else { text }.to_owned());
        packet.check_limits()?;
        rdf(&packet.document()?)?;
        Ok(packet)
    }

    pub fn read_values(&self) -> Result<Values<'_>> {
        self.document().map(Values)
    }

    /// The packet with these properties taken out from wherever they were, and written in one
    /// description at its end.
    pub fn with(&self, properties: &[(Property, Vec<&str>)]) -> Result<String> {
        let document = self.document()?;
        let rdf = rdf(&document)?;
        let is_ours = |namespace: Option<&str>, name: &str| {
            properties.iter().any(|(property, _)| namespace == Some(property.namespace) && name == property.name)
        };
        let mut cuts: Vec<Range<usize>> = Vec::new();
        for description in rdf.children().filter(Node::is_element) {
            let attributes = description.attributes().filter(|each| each.name() != "about");
            let attributes = attributes.map(|each| (is_ours(each.namespace(), each.name()), each.range()));
            let elements = description.children().filter(|child| !child.is_text());
            let elements =
                elements.map(|each| (is_ours(each.tag_name().namespace(), each.tag_name().name()), each.range()));
            let parts: Vec<_> = attributes.chain(elements).collect();
            if !parts.is_empty() && parts.iter().all(|(ours, _)| *ours) {
                cuts.push(description.range());
            } else {
                cuts.extend(parts.into_iter().filter(|(ours, _)| *ours).map(|(_, range)| range));
            }
        }
        let present: Vec<_> = properties.iter().filter(|(_, values)| !values.is_empty()).collect();
        let mut description = String::new();
        if !present.is_empty() {
            let namespaces = present.iter().map(|(property, _)| (Some(property.prefix), property.namespace));
            let mut content = String::new();
            for (property, values) in &present {
                content += &encode_property(property, values)?;
            }
            description = encode_description(rdf, namespaces.collect(), "", &content)?;
        }
        self.splice(rdf, cuts, &description)
    }

    /// The packet with those of `properties` added that it lacks.
    pub fn with_missing(&self, properties: &[(Property, Vec<String>)]) -> Result<Self> {
        let document = self.document()?;
        let mut names = list_property_names(rdf(&document)?);
        let mut missing = Vec::new();
        for (property, values) in properties {
            if !values.is_empty() && names.insert((property.namespace, property.name)) {
                missing.push((*property, values.iter().map(String::as_str).collect()));
            }
        }
        self.with(&missing).map(Self)
    }

    /// The packet with each property of `source` copied in verbatim that it lacks and that `is_selected` accepts
    /// by namespace and name.
    pub fn with_copies(&self, source: &Self, is_selected: impl Fn(&str, &str) -> bool) -> Result<Self> {
        let document = self.document()?;
        let source_document = source.document()?;
        let target = rdf(&document)?;
        let mut names = list_property_names(target);
        let mut descriptions = String::new();
        for description in rdf(&source_document)?.children().filter(Node::is_element) {
            let mut used_namespaces = HashSet::new();
            let mut attributes = String::new();
            let mut elements = String::new();
            for attribute in description.attributes() {
                let name = (attribute.namespace().unwrap_or_default(), attribute.name());
                if is_selected(name.0, name.1) && names.insert(name) {
                    used_namespaces.insert(name.0);
                    write!(attributes, "\n   {}", &source.0[attribute.range()])?;
                }
            }
            for element in description.children().filter(Node::is_element) {
                let name = (element.tag_name().namespace().unwrap_or_default(), element.tag_name().name());
                if is_selected(name.0, name.1) && names.insert(name) {
                    for node in element.descendants() {
                        used_namespaces.extend(node.tag_name().namespace());
                        used_namespaces.extend(node.attributes().filter_map(|attribute| attribute.namespace()));
                    }
                    write!(elements, "\n   {}", &source.0[element.range()])?;
                }
            }
            if !used_namespaces.is_empty() {
                let declarations = description.namespaces().map(|namespace| (namespace.name(), namespace.uri()));
                let declarations = declarations.filter(|(_, uri)| used_namespaces.contains(uri)).collect();
                descriptions += &encode_description(target, declarations, &attributes, &elements)?;
            }
        }
        self.splice(target, Vec::new(), &descriptions).map(Self)
    }

    /// Whether saytag created the packet, and no XMP toolkit has rewritten it since.
    pub fn is_created_by_saytag(&self) -> bool {
        self.0.contains("x:xmptk=\"saytag\"")
    }

    /// Deletes the `cuts`, and appends `description` to the content of `rdf`.
    fn splice(&self, rdf: Node, cuts: Vec<Range<usize>>, description: &str) -> Result<String> {
        let mut text = String::new();
        let mut done = 0;
        for cut in cuts {
            text += self.0[done..cut.start].trim_end();
            done = cut.end;
        }
        let Range { start, end } = rdf.range();
        match self.0[..end].strip_suffix("/>") {
            Some(open) => {
                let name = open[start + 1..].split_whitespace().next().unwrap_or_default();
                write!(text, "{open}>{description}\n </{name}>{}", &self.0[end..])?;
            }
            None => {
                let last = self.0[..self.0[..end].rfind("</").unwrap_or(end)].trim_end().len().max(done);
                write!(text, "{}{description}{}", &self.0[done..last], &self.0[last..])?;
            }
        }
        Document::parse(&text).context("saytag could not keep its XMP well-formed")?;
        Ok(text)
    }

    fn document(&self) -> Result<Document<'_>> {
        Document::parse(&self.0).context("it is not well-formed XML")
    }

    /// Runs before a tree is built.
    fn check_limits(&self) -> Result<()> {
        let mut reader = quick_xml::Reader::from_str(&self.0);
        let mut depth = 0_usize;
        loop {
            let element = match reader.read_event() {
                Ok(Event::Start(element)) => {
                    depth += 1;
                    element
                }
                Ok(Event::Empty(element)) => element,
                Ok(Event::End(_)) => {
                    depth = depth.saturating_sub(1);
                    continue;
                }
                Ok(Event::Eof) | Err(_) => break,
                Ok(_) => continue,
            };
            ensure!(depth <= MAX_DEPTH, "it nests more than {MAX_DEPTH} elements deep");
            let has_too_many = element.attributes().with_checks(false).nth(MAX_ELEMENT_ATTRIBUTES).is_some();
            ensure!(!has_too_many, "one of its elements has more than 2,000 attributes");
        }
        let markup_count = memchr::memchr2_iter(b'<', b'=', self.0.as_bytes()).count();
        ensure!(markup_count <= MAX_MARKUP_COUNT, "it has more than 1,000,000 XML tags and attributes");
        Ok(())
    }
}

/// The namespace and name of each top-level property.
fn list_property_names<'a>(rdf: Node<'a, 'a>) -> HashSet<(&'a str, &'a str)> {
    let mut names = HashSet::new();
    for description in rdf.children() {
        for attribute in description.attributes() {
            names.insert((attribute.namespace().unwrap_or_default(), attribute.name()));
        }
        for element in description.children().filter(Node::is_element) {
            names.insert((element.tag_name().namespace().unwrap_or_default(), element.tag_name().name()));
        }
    }
    names
}

fn rdf<'a>(document: &'a Document) -> Result<Node<'a, 'a>> {
    document.descendants().find(|node| node.has_tag_name((RDF, "RDF"))).context("it is XML, but not XMP")
}

/// The text of an element, or of its `rdf:value` if it has qualifiers.
fn value(element: Node) -> String {
    let inner = element.descendants().find(|node| node.has_tag_name((RDF, "value"))).unwrap_or(element);
    inner.children().filter(Node::is_text).filter_map(|node| node.text()).collect()
}

/// An `rdf:Description` for `rdf`. `attributes` and `content` are XML.
fn encode_description(
    rdf: Node,
    mut namespaces: BTreeSet<(Option<&str>, &str)>,
    attributes: &str,
    content: &str,
) -> Result<String> {
    if rdf.lookup_namespace_uri(Some("rdf")) == Some(RDF) {
        namespaces.remove(&(Some("rdf"), RDF));
    } else {
        namespaces.insert((Some("rdf"), RDF));
    }
    // All descriptions of a packet have to be about the same thing.
    let about = rdf.children().find_map(|description| description.attribute((RDF, "about"))).unwrap_or_default();
    let mut xml = format!("\n  <rdf:Description rdf:about=\"{}\"", escape(about));
    for (prefix, namespace) in namespaces {
        let prefix = prefix.map(|prefix| format!(":{prefix}")).unwrap_or_default();
        write!(xml, "\n    xmlns{prefix}=\"{}\"", escape(namespace))?;
    }
    write!(xml, "{attributes}>{content}\n  </rdf:Description>")?;
    Ok(xml)
}

fn encode_property(property: &Property, values: &[&str]) -> Result<String> {
    let Property { prefix, name, array, .. } = *property;
    let mut xml = format!("\n   <{prefix}:{name}>");
    if let Some(array) = array {
        let language = if array == "Alt" { " xml:lang=\"x-default\"" } else { "" };
        write!(xml, "\n    <rdf:{array}>")?;
        for value in values {
            write!(xml, "\n     <rdf:li{language}>{}</rdf:li>", encode_text(value))?;
        }
        write!(xml, "\n    </rdf:{array}>\n   ")?;
    } else {
        xml += &encode_text(values[0]);
    }
    write!(xml, "</{prefix}:{name}>")?;
    Ok(xml)
}

/// XML has no way to hold most control characters, which IPTC and Exif text may have.
fn encode_text(value: &str) -> String {
    let is_illegal =
        |character: char| (character < ' ' && !"\t\n".contains(character)) || "\u{fffe}\u{ffff}".contains(character);
    escape(value.replace(is_illegal, " ")).into_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const LIST: Property = Property { prefix: "t", namespace: "urn:t", name: "list", array: Some("Bag") };

    fn rewrite(xml: &str, values: &[&str]) -> String {
        Packet::parse(xml.as_bytes()).unwrap().with(&[(LIST, values.to_vec())]).unwrap()
    }

    fn list(xml: &str) -> Vec<String> {
        Packet::parse(xml.as_bytes()).unwrap().read_values().unwrap().get(LIST)
    }

    #[test]
    fn every_rdf_spelling_of_a_property_is_read_and_replaced() {
        for description in [
            "<r:Description o:keep='1' o:list='old'/>",
            "<r:Description o:keep='1'><o:list>old</o:list></r:Description>",
            "<r:Description o:keep='1'><o:list><r:Seq><r:li><![CDATA[old]]></r:li></r:Seq></o:list></r:Description>",
            "<r:Description o:keep='1'/><r:Description><o:list><r:Bag><r:li r:parseType='Resource'><r:value>old</r:value></r:li></r:Bag></o:list></r:Description>",
        ] {
            let xml = format!("<r:RDF xmlns:r='{RDF}' xmlns:o='urn:t'>{description}</r:RDF>");
            assert_eq!(list(&xml), ["old"]);
            let new = rewrite(&xml, &["new"]);
            assert_eq!(list(&new), ["new"]);
            assert!(new.contains("o:keep='1'"));
        }
        assert_eq!(list(&rewrite(&format!("<r:RDF xmlns:r='{RDF}'/>"), &["new"])), ["new"]);
    }

    #[test]
    fn what_is_not_xmp_is_refused() {
        for text in [&EMPTY[..120], "rating=5", "<html/>", &"<a>".repeat(100_000)] {
            assert!(Packet::parse(text.as_bytes()).is_err());
        }
    }

    #[test]
    fn copied_properties_keep_their_prefixes_and_replace_nothing() {
        let source = format!(
            "<r:RDF xmlns:r='{RDF}' xmlns:o='urn:t' xmlns:u='urn:unused'><r:Description o:rating='5' u:x='1'>\
             <o:list>other</o:list><o:title><r:Alt><r:li xml:lang='de'>Meer</r:li></r:Alt></o:title>\
             </r:Description></r:RDF>"
        );
        let source = Packet::parse(source.as_bytes()).unwrap();
        let target = Packet::parse(rewrite("", &["own"]).as_bytes()).unwrap();
        let merged = target.with_copies(&source, |namespace, _| namespace == "urn:t").unwrap();
        let properties = [LIST, Property { name: "rating", ..LIST }, Property { name: "title", ..LIST }];
        assert_eq!(properties.map(|property| merged.read_values().unwrap().get(property)), [["own"], ["5"], ["Meer"]]);
        assert!(merged.0.contains("xml:lang='de'") && !merged.0.contains("urn:unused"));
    }

    #[test]
    fn a_sidecar_saved_as_utf_16_is_read() {
        let xml = format!("\u{feff}<?xml version='1.0' encoding='UTF-16'?>{}", rewrite("", &["Zürich"]));
        let bytes: Vec<u8> = xml.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(Packet::parse(&bytes).unwrap().read_values().unwrap().get(LIST), ["Zürich"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_stays_text_and_rewriting_adds_nothing(values in prop::collection::vec("x[<>&'\"\\]a-z ü東]{0,12}", 1..4)) {
            let borrowed: Vec<&str> = values.iter().map(String::as_str).collect();
            let once = rewrite("", &borrowed);
            prop_assert_eq!(&list(&once), &values);
            prop_assert_eq!(rewrite(&once, &borrowed), once);
        }
    }
}
