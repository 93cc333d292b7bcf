//! Boxes and arrows, before any layout.

use super::Refusal;
use super::text::{BLUE, GREY, INK, Text};
use crate::model::Model;

const MAX_STATES: usize = 100;
const MAX_EDGES: usize = 400;

pub(super) struct Diagram {
    pub title: Text,
    pub groups: Vec<Group>,
}

/// One automaton of a product. No arrow leaves it.
#[derive(Default)]
pub(super) struct Group {
    pub caption: Text,
    pub nodes: Vec<Node>,
    pub arrows: Vec<Arrow>,
}

pub(super) struct Node {
    pub text: Text,
    pub shape: Shape,
    pub is_initial: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    State,
    Final,
    Violation,
    /// A state whose contents and arrows are left out.
    Elided,
}

impl Shape {
    pub(super) fn of_state(is_final: bool) -> Self {
        if is_final { Self::Final } else { Self::State }
    }

    /// Its outline and its fill.
    pub(super) fn colors(self) -> (&'static str, &'static str) {
        match self {
            Self::State | Self::Final => (INK, "#eef4fc"),
            Self::Violation => (super::text::RED, "#fde8e8"),
            Self::Elided => (GREY, "#ffffff"),
        }
    }
}

pub(super) struct Arrow {
    pub source: usize,
    pub target: usize,
    pub label: Text,
    pub color: &'static str,
    pub is_timeout: bool,
}

pub(super) fn trigger_color(is_timeout: bool) -> &'static str {
    if is_timeout { BLUE } else { INK }
}

pub(super) fn title(model: &Model, view: &str) -> Text {
    let keys = model.capacity.map(|keys| format!("[{keys}]")).unwrap_or_default();
    let mut title = Text::heading(INK, &format!("{}{keys}", model.name));
    title.add_wide(GREY, view);
    title
}

pub(super) fn check_size(states: usize, edges: usize, remedy: &str) -> Result<(), Refusal> {
    if states <= MAX_STATES && edges <= MAX_EDGES {
        return Ok(());
    }
    Err(Refusal(format!(
        "a picture of {states} states and {edges} edges passes the limit of {MAX_STATES} states and \
         {MAX_EDGES} edges; {remedy}"
    )))
}
