//! What Scratch leaves of an SVG file. It reads one as HTML, which forgives much that XML does not, and keeps only the
//! elements that it trusts.

use std::fmt::Write;

use ego_tree::iter::Edge;
use scraper::node::Element;
use scraper::{ElementRef, Html, Node};

const KEPT: &str = "svg circle clipPath defs ellipse filter g image line linearGradient marker mask path pattern \
    polygon polyline radialGradient rect stop style switch symbol text textPath tref tspan";
/// These go with all that is in them. Any other leaves its children behind.
const EMPTIED: [&str; 5] = ["desc", "title", "metadata", "foreignObject", "script"];
const SIZE: [&str; 2] = ["width", "height"];
pub const NAMESPACES: &str = r#" xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink""#;

pub struct Svg {
    html: Html,
    /// Whether the root's `width` and `height` count.
    pub is_sized: bool,
}

impl Svg {
    /// None if it holds no picture.
    pub fn parse(bytes: &[u8]) -> Option<Svg> {
        let mut svg = Svg { html: Html::parse_document(&String::from_utf8_lossy(bytes)), is_sized: true };
        let root = svg.root()?;
        // If either is missing, Scratch takes both from the `viewBox`.
        svg.is_sized = SIZE.iter().all(|name| root.attr(name).is_some_and(|length| !length.is_empty()));
        Some(svg)
    }

    fn root(&self) -> Option<ElementRef<'_>> {
        self.html.root_element().descendent_elements().find(|element| element.value().name() == "svg")
    }

    pub fn view_box(&self) -> Option<&str> {
        self.root()?.attr("viewBox").filter(|text| !text.is_empty())
    }

    /// As XML, without the attribute that is named.
    pub fn to_xml(&self, without: Option<&str>) -> String {
        let is_kept = |element: &Element| KEPT.split(' ').any(|name| name == element.name());
        let (mut xml, mut emptied) = (String::new(), 0);
        for edge in self.root().iter().flat_map(|root| root.traverse()) {
            let (Edge::Open(node) | Edge::Close(node)) = edge;
            match (node.value(), matches!(edge, Edge::Open(_))) {
                (Node::Element(element), opens) if EMPTIED.contains(&element.name()) => {
                    emptied += if opens { 1 } else { -1 };
                }
                _ if emptied > 0 => {}
                (Node::Element(element), true) if is_kept(element) => {
                    let loses_size = xml.is_empty() && !self.is_sized;
                    start_tag(&mut xml, element, |name| Some(name) == without || loses_size && SIZE.contains(&name));
                }
                (Node::Element(element), false) if is_kept(element) => xml.extend(["</", element.name(), ">"]),
                (Node::Text(text), true) => push_escaped(&mut xml, text),
                _ => {}
            }
        }
        xml
    }
}

fn start_tag(xml: &mut String, element: &Element, is_dropped: impl Fn(&str) -> bool) {
    xml.extend(["<", element.name(), if xml.is_empty() { NAMESPACES } else { "" }]);
    for (name, value) in &element.attrs {
        let is_plain = name.local.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.local.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let prefix = match (name.prefix.as_deref().unwrap_or_default(), &*name.local) {
            ("xlink", "href") => "xlink:",
            ("xml", "space") => "xml:",
            ("", local) if is_plain && local != "xmlns" && !is_dropped(local) => "",
            _ => continue,
        };
        write!(xml, " {prefix}{}=\"", name.local).expect("a string takes any text");
        push_escaped(xml, value);
        xml.push('"');
    }
    xml.push('>');
}

pub fn push_escaped(xml: &mut String, text: &str) {
    for letter in text.chars() {
        match letter {
            '&' => xml.push_str("&amp;"),
            '<' => xml.push_str("&lt;"),
            '>' => xml.push_str("&gt;"),
            '"' => xml.push_str("&quot;"),
            '\t' | '\n' | ' '..='\u{fffd}' | '\u{10000}'.. => xml.push(letter),
            _ => {}
        }
    }
}
