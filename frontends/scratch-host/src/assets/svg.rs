//! Rewrites an SVG file of Scratch 2, whose renderer departed from the standard, so that it looks right in Scratch 3.
//!
//! - The stated size is not trusted. It is dropped, so the picture is measured by what it draws.
//! - A linear gradient's `x2` defaults to 0, and a stroke with a gradient has round joins and ends.
//! - Text hangs from the origin of its transform, breaks at each newline, and names the fonts of Scratch 2.

use indexmap::IndexMap;
use resvg::usvg::roxmltree::{Document, Node};

use crate::render::sanitise::{NAMESPACES, Svg, push_escaped};

/// How Scratch 3 lays out text to resemble one of the fonts of Scratch 2.
struct Font {
    old_name: &'static str,
    name: &'static str,
    /// In ems.
    line_height: f64,
    /// How far text of [`USUAL_SIZE`] is moved up.
    raise: f64,
}

const FONTS: [Font; 6] = [
    Font { old_name: "Helvetica", name: "Sans Serif", line_height: 1.13, raise: 3.0 },
    Font { old_name: "Donegal", name: "Serif", line_height: 1.25, raise: 4.0 },
    Font { old_name: "Gloria", name: "Handwriting", line_height: 2.0, raise: 11.0 },
    Font { old_name: "Marker", name: "Marker", line_height: 1.45, raise: 6.0 },
    Font { old_name: "Mystery", name: "Curly", line_height: 1.38, raise: 6.0 },
    Font { old_name: "Scratch", name: "Scratch", line_height: 0.89, raise: 3.0 },
];
const OTHER_LINE_HEIGHT: f64 = 1.2;
const USUAL_SIZE: f64 = 22.0;
const DEFAULT_SIZE: f64 = 18.0;
const INDENT: f64 = 2.0;

type Attributes<'a> = IndexMap<&'a str, String>;

/// None if it is no SVG.
pub fn upgrade(bytes: &[u8]) -> Option<String> {
    let sanitised = Svg::parse(bytes)?.to_xml(None);
    let document = Document::parse(&sanitised).ok()?;
    let mut xml = String::new();
    let mut open: Vec<Node<'_, '_>> = Vec::new();
    for node in document.root_element().descendants() {
        while let Some(ended) = open.pop_if(|element| node.parent() != Some(*element)) {
            xml.extend(["</", ended.tag_name().name(), ">"]);
        }
        if node.is_element() {
            start_tag(&mut xml, node, open.is_empty());
            open.push(node);
        } else if let Some(text) = node.text() {
            match open.last().filter(|parent| parent.has_tag_name("text") && !node.has_siblings()) {
                Some(&parent) => lines(&mut xml, text, font_of(parent)),
                None => push_escaped(&mut xml, text),
            }
        }
    }
    open.iter().rev().for_each(|ended| xml.extend(["</", ended.tag_name().name(), ">"]));
    Some(xml)
}

fn start_tag(xml: &mut String, element: Node<'_, '_>, is_root: bool) {
    // The sanitiser leaves only these two attributes in a namespace.
    let qualified = |name| match name {
        "href" => "xlink:href",
        "space" => "xml:space",
        name => name,
    };
    let mut attributes: Attributes<'_> =
        element.attributes().map(|attribute| (qualified(attribute.name()), attribute.value().to_owned())).collect();
    let name = element.tag_name().name();
    match name {
        "svg" if is_root => attributes.retain(|name, _| !["viewBox", "width", "height"].contains(name)),
        "linearGradient" => _ = attributes.entry("x2").or_insert_with(|| "0".to_owned()),
        "text" => place_text(&mut attributes, font_of(element)),
        _ => {}
    }
    if stroke_of(element).is_some_and(|paint| paint.starts_with("url(#")) {
        let style = attributes.entry("style").or_default();
        style.push_str(if style.trim().is_empty() || style.trim_end().ends_with(';') { "" } else { ";" });
        style.push_str("stroke-linejoin:round;stroke-linecap:round");
    }
    xml.extend(["<", name, if is_root { NAMESPACES } else { "" }]);
    for (name, value) in attributes {
        xml.extend([" ", name, "=\""]);
        push_escaped(xml, &value);
        xml.push('"');
    }
    xml.push('>');
}

fn stroke_of<'a>(element: Node<'a, '_>) -> Option<&'a str> {
    let mut styles = element.attribute("style").unwrap_or_default().rsplit(';').filter_map(|it| it.split_once(':'));
    let styled = styles.find(|(property, _)| property.trim() == "stroke").map(|(_, paint)| paint.trim());
    styled.or(element.attribute("stroke"))
}

fn font_of(text: Node<'_, '_>) -> Option<&'static Font> {
    let family = text.attribute("font-family").filter(|family| !family.is_empty()).unwrap_or("Helvetica");
    FONTS.iter().find(|font| [font.old_name, font.name].contains(&family))
}

fn place_text(attributes: &mut Attributes<'_>, font: Option<&Font>) {
    attributes.retain(|name, _| !["x", "y"].contains(name));
    attributes.insert("alignment-baseline", "text-before-edge".to_owned());
    attributes.insert("xml:space", "preserve".to_owned());
    attributes.extend(font.map(|font| ("font-family", font.name.to_owned())));
    let size = attributes.entry("font-size").or_insert_with(|| DEFAULT_SIZE.to_string());
    let size = size.trim().trim_end_matches(char::is_alphabetic).parse().unwrap_or(DEFAULT_SIZE);
    let raise = font.map_or(0.0, |font| font.raise * size / USUAL_SIZE);
    // Scratch puts the shift into the first transform of the list.
    let transform = attributes.entry("transform").or_default();
    let after_first = transform.find(')').map_or(0, |at| at + 1);
    transform.insert_str(after_first, &format!(" translate({INDENT} {}) ", -raise));
}

fn lines(xml: &mut String, text: &str, font: Option<&Font>) {
    let start = format!(r#"<tspan x="0" dy="{}em">"#, font.map_or(OTHER_LINE_HEIGHT, |font| font.line_height));
    for line in text.split('\n') {
        xml.push_str(&start);
        push_escaped(xml, if line.is_empty() { " " } else { line });
        xml.push_str("</tspan>");
    }
}
