//! SVG, and a diagram drawn in it.

use super::diagram::{Arrow, Diagram, Group, Node, Shape};
use super::layout::{LABEL_GAP, LOOP_GAP, Layout, REACH, Slot};
use super::text::{INK, ROW_HEIGHT, Text};

pub(super) const MARGIN: f64 = 16.0;
pub(super) const DASHED: &str = " stroke-dasharray=\"6 4\"";
/// The groups of a product stand side by side up to this width.
const PAGE_WIDTH: f64 = 1200.0;
const HEAD_LENGTH: f64 = 9.0;

pub(super) type Point = (f64, f64);

#[derive(Default)]
pub(super) struct Canvas(Vec<String>);

impl Canvas {
    pub(super) fn push(&mut self, element: String) {
        self.0.push(element);
    }

    /// `anchor` is `start`, `middle` or `end`, and `y` is the middle of the text.
    pub(super) fn text(&mut self, text: &Text, (x, y): Point, anchor: &str) {
        for (index, (row, color, bold)) in text.rows().enumerate() {
            let y = y - text.height() / 2.0 + index as f64 * ROW_HEIGHT + 12.0;
            let weight = if bold { " font-weight=\"bold\"" } else { "" };
            let row = row.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            self.push(format!(
                r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}" fill="{color}"{weight}>{row}</text>"#
            ));
        }
    }

    pub(super) fn rectangle(
        &mut self,
        (x, y): Point,
        (width, height): Point,
        radius: u8,
        outline: &str,
        fill: &str,
    ) {
        self.push(format!(
            r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" rx="{radius}" stroke="{outline}" fill="{fill}"/>"#
        ));
    }

    pub(super) fn stroke(&mut self, path: &str, color: &str, style: &str) {
        self.push(format!(r#"<path d="{path}" fill="none" stroke="{color}" stroke-width="1.3"{style}/>"#));
    }

    /// An arrowhead at `tip` that points along the unit vector `(dx, dy)`.
    fn head(&mut self, (x, y): Point, (dx, dy): Point, color: &str) {
        let corner = |side: f64| {
            format!("{:.1},{:.1}", x - HEAD_LENGTH * dx + side * dy, y - HEAD_LENGTH * dy - side * dx)
        };
        self.push(format!(
            r#"<path d="M{x:.1},{y:.1} L{} L{} Z" fill="{color}"/>"#,
            corner(4.0),
            corner(-4.0)
        ));
    }

    pub(super) fn finish(mut self, title: &Text, (width, height): Point) -> String {
        self.text(title, (MARGIN, MARGIN + title.height() / 2.0), "start");
        let (width, height) = (width.max(title.width() + 2.0 * MARGIN).ceil(), height.ceil());
        format!(
            "<!-- Made by `rtrv graph`. -->\n\
             <svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {width} {height}\" font-size=\"12\" \
             font-family=\"'DejaVu Sans Mono', Menlo, Consolas, monospace\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"#ffffff\"/>\n{}\n</svg>\n",
            self.0.join("\n")
        )
    }
}

pub(super) fn write(diagram: &Diagram) -> String {
    let mut canvas = Canvas::default();
    let (mut x, mut y) = (MARGIN, diagram.title.height() + 1.5 * MARGIN);
    let (mut right, mut bottom) = (x, y);
    for group in &diagram.groups {
        let layout = Layout::of(group);
        let inner = layout.width.max(group.caption.width());
        let caption = group.caption.height() + if group.caption.height() > 0.0 { MARGIN } else { 0.0 };
        let (width, height) = (inner + 2.0 * MARGIN, caption + layout.height() + 2.0 * MARGIN);
        if x > MARGIN && x + width > PAGE_WIDTH {
            (x, y) = (MARGIN, bottom);
        }
        canvas.rectangle((x, y), (width, height), 6, "#d3d9e0", "none");
        canvas.text(&group.caption, (x + MARGIN, y + MARGIN + group.caption.height() / 2.0), "start");
        let (left, top) = (x + (width - layout.width) / 2.0, y + MARGIN + caption);
        canvas.push(format!(r#"<g transform="translate({left:.0} {top:.0})">"#));
        draw_group(&mut canvas, group, &layout);
        canvas.push("</g>".to_owned());
        x += width + MARGIN;
        (right, bottom) = (right.max(x), bottom.max(y + height + MARGIN));
    }
    canvas.finish(&diagram.title, (right, bottom))
}

fn draw_group(canvas: &mut Canvas, group: &Group, layout: &Layout) {
    for (index, (node, slot)) in group.nodes.iter().zip(&layout.slots).enumerate() {
        draw_node(canvas, node, slot);
        let loops = group.arrows.iter().filter(|arrow| (arrow.source, arrow.target) == (index, index));
        draw_loops(canvas, &loops.collect::<Vec<_>>(), slot);
    }
    for (arrow, route) in group.arrows.iter().zip(&layout.routes).filter(|(_, route)| !route.is_empty()) {
        draw_arrow(canvas, arrow, route, layout);
    }
}

fn draw_node(canvas: &mut Canvas, node: &Node, slot: &Slot) {
    let (left, top, y) = (slot.x - slot.width / 2.0, slot.y - slot.height / 2.0, slot.y);
    let (outline, fill) = node.shape.colors();
    canvas.rectangle((left, top), (slot.width, slot.height), 10, outline, fill);
    if node.shape == Shape::Final {
        canvas.rectangle((left + 4.0, top + 4.0), (slot.width - 8.0, slot.height - 8.0), 7, outline, "none");
    }
    if node.is_initial {
        canvas.push(format!(r#"<circle cx="{:.1}" cy="{y:.1}" r="4" fill="{INK}"/>"#, left - REACH));
        canvas.stroke(&format!("M{:.1},{y:.1} h{}", left - REACH, REACH - HEAD_LENGTH), INK, "");
        canvas.head((left, y), (1.0, 0.0), INK);
    }
    canvas.text(&node.text, (slot.x, y), "middle");
}

fn style(arrow: &Arrow) -> &'static str {
    if arrow.is_timeout { DASHED } else { "" }
}

fn draw_loops(canvas: &mut Canvas, loops: &[&Arrow], slot: &Slot) {
    let room = |arrow: &&Arrow| arrow.label.height() + LOOP_GAP;
    let (x, mut top) = (slot.x + slot.width / 2.0, slot.y - loops.iter().map(room).sum::<f64>() / 2.0);
    for arrow in loops {
        let y = top + room(arrow) / 2.0;
        let path = format!("M{x:.1},{:.1} h20 a8,8 0 0 1 0,16 h{}", y - 8.0, HEAD_LENGTH - 20.0);
        canvas.stroke(&path, arrow.color, style(arrow));
        canvas.head((x, y + 8.0), (-1.0, 0.0), arrow.color);
        canvas.text(&arrow.label, (x + REACH + LABEL_GAP, y), "start");
        top += room(arrow);
    }
}

/// Straight through each layer, and curved between them.
fn draw_arrow(canvas: &mut Canvas, arrow: &Arrow, route: &[usize], layout: &Layout) {
    let last = route.len() - 1;
    let (upper, lower) = (&layout.slots[route[0]], &layout.slots[route[last]]);
    let start = (layout.port(route[0], route[1]), upper.y + upper.height / 2.0);
    let end = (layout.port(route[last], route[last - 1]), lower.y - lower.height / 2.0);
    let points_down = route[0] == arrow.source;
    let (above, below) = if points_down { (0.0, HEAD_LENGTH) } else { (HEAD_LENGTH, 0.0) };
    let (mut x, mut y) = (start.0, layout.bands[upper.layer].1 + above);
    let mut path = format!("M{x:.1},{:.1}", start.1 + above);
    for (index, slot) in route.iter().map(|&slot| &layout.slots[slot]).enumerate().skip(1) {
        let (top, bottom) = layout.bands[slot.layer];
        let (next, top) = if index == last { (end.0, top - below) } else { (slot.x, top) };
        let middle = (y + top) / 2.0;
        path += &format!(" V{y:.1} C{x:.1},{middle:.1} {next:.1},{middle:.1} {next:.1},{top:.1}");
        (x, y) = (next, bottom);
    }
    canvas.stroke(&format!("{path} V{:.1}", end.1 - below), arrow.color, style(arrow));
    let (tip, direction) = if points_down { (end, 1.0) } else { (start, -1.0) };
    canvas.head(tip, (0.0, direction), arrow.color);
    let slot = &layout.slots[route[if points_down { 1 } else { last - 1 }]];
    canvas.text(&arrow.label, (slot.x + LABEL_GAP, slot.y), "start");
}
