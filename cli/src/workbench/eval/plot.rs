//! Plots an evaluation as SVG. Each metric and pipeline has a dot for each program, and a bar for their geometric mean.

use svg::node::element::{Circle, Group, Line, Rectangle, Text, Title};
use svg::{Document, Node};

use super::summary::{Evaluation, METRICS, Metric};
use super::table::ratio;
use crate::console::terminal::inert;

const PANEL: f64 = 190.0;
const GAP: f64 = 36.0;
const ROW: f64 = 22.0;
const TOP: f64 = 56.0;
const LETTER: f64 = 7.0;

pub fn svg(evaluation: &Evaluation) -> String {
    let (baseline, others) = (&evaluation.pipelines[0], &evaluation.pipelines[1..]);
    let left = GAP + LETTER * others.iter().map(|it| it.name.chars().count()).max().unwrap_or(0) as f64;
    let (width, height) = (left + METRICS.len() as f64 * (PANEL + GAP), TOP + ROW * others.len() as f64 + 30.0);
    let mut picture = Document::new().set("width", width).set("height", height).set("viewBox", (0, 0, width, height));
    picture = picture.set("font-family", "sans-serif").set("font-size", 12);
    picture.append(Rectangle::new().set("width", "100%").set("height", "100%").set("fill", "white"));
    let caption =
        format!("Ratio to {}; lower is better. A dot is a program, and a bar their geometric mean.", baseline.name);
    picture.append(label(&caption, [10.0, 18.0], "start"));
    for (row, summary) in others.iter().enumerate() {
        picture.append(label(&summary.name, [left - 20.0, middle(row) + 4.0], "end"));
    }
    for (column, (metric, title)) in METRICS.into_iter().enumerate() {
        let shift = format!("translate({})", left + column as f64 * (PANEL + GAP));
        picture.append(panel(evaluation, metric, title).set("transform", shift));
    }
    picture.to_string() + "\n"
}

fn middle(row: usize) -> f64 {
    TOP + ROW * (row as f64 + 0.5)
}

fn label(text: &str, [x, y]: [f64; 2], anchor: &str) -> Text {
    Text::new(inert(text)).set("x", x).set("y", y).set("text-anchor", anchor)
}

fn upright(x: f64, [top, bottom]: [f64; 2], colour: &str) -> Line {
    Line::new().set("x1", x).set("x2", x).set("y1", top).set("y2", bottom).set("stroke", colour)
}

/// Its scale is logarithmic, between two powers of two that have 1 between them.
fn panel(evaluation: &Evaluation, metric: Metric, title: &str) -> Group {
    let pipelines = 1..evaluation.pipelines.len();
    let powers = || pipelines.clone().flat_map(|index| evaluation.ratios(index, metric)).map(|it| it.1.log2());
    let (least, most) = (powers().fold(-1.0, f64::min).floor(), powers().fold(1.0, f64::max).ceil());
    let place = |ratio: f64| ((ratio.log2() - least) / (most - least) * PANEL * 10.0).round() / 10.0;
    let bottom = TOP + ROW * pipelines.len() as f64;

    let mut group = Group::new().add(label(title, [PANEL / 2.0, TOP - 10.0], "middle").set("font-weight", "bold"));
    for row in (0..pipelines.len()).step_by(2) {
        let stripe = Rectangle::new().set("y", middle(row) - ROW / 2.0).set("width", PANEL).set("height", ROW);
        group.append(stripe.set("fill", "#f2f2f2"));
    }
    let stride = ((most - least) / 4.0).ceil() as i32;
    for power in (least as i32..=most as i32).filter(|power| power % stride == 0) {
        let (x, size) = (place(2_f64.powi(power)), 2_f64.powi(power.abs()));
        let size = if size < 1e4 { size.to_string() } else { format!("{size:.0e}") };
        group.append(upright(x, [TOP, bottom], if power == 0 { "#555" } else { "#ddd" }));
        group.append(label(&if power < 0 { format!("1/{size}") } else { size }, [x, bottom + 16.0], "middle"));
    }
    for index in pipelines {
        let y = middle(index - 1);
        for (program, value) in evaluation.ratios(index, metric) {
            let dot = Circle::new().set("cx", place(value)).set("cy", y).set("r", 3.5).set("fill", "#2c6fbb");
            group.append(dot.set("fill-opacity", 0.4).add(Title::new(format!("{}: {}", inert(program), ratio(value)))));
        }
        if let Some(&mean) = evaluation.pipelines[index].geometric_means.get(&metric) {
            let bar = upright(place(mean), [y - 8.0, y + 8.0], "#d9480f").set("stroke-width", 3);
            group.append(bar.add(Title::new(format!("geometric mean: {}", ratio(mean)))));
        }
    }
    group
}
