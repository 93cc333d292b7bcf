//! A layered layout, after Sugiyama, Tagawa and Toda, "Methods for Visual Understanding of Hierarchical System
//! Structures".
//!
//! Nodes take the even layers. An arrow has a slot of its own in each layer that it passes, and its label is in
//! one of those, so nothing can run over a box or a label.

use std::collections::VecDeque;

use super::diagram::Group;

const SLOT_GAP: f64 = 22.0;
const SWEEPS: usize = 24;
const PORT_GAP: f64 = 14.0;
/// From an arrow to its label.
pub(super) const LABEL_GAP: f64 = 7.0;
/// How far a loop, or the mark of the initial state, sticks out of its box.
pub(super) const REACH: f64 = 30.0;
/// Between the labels of a box's loops.
pub(super) const LOOP_GAP: f64 = 10.0;

/// Room in a layer: `left` and `right` of `x`, and `height` around `y`.
#[derive(Clone, Default)]
pub(super) struct Slot {
    pub x: f64,
    pub y: f64,
    /// Of a node's box, which is centred on `x`.
    pub width: f64,
    pub height: f64,
    pub layer: usize,
    left: f64,
    right: f64,
    /// Its neighbours in the layers above and below.
    links: [Vec<usize>; 2],
}

/// The first slots are the nodes'.
pub(super) struct Layout {
    pub slots: Vec<Slot>,
    /// For each arrow its slots from the top down, with the label next to its source. A loop has none.
    pub routes: Vec<Vec<usize>>,
    /// The top and the bottom of each layer.
    pub bands: Vec<(f64, f64)>,
    pub width: f64,
    layers: Vec<Vec<usize>>,
}

impl Layout {
    pub(super) fn of(group: &Group) -> Self {
        let slots = ranks(group).into_iter().enumerate().map(|(node, rank)| node_slot(group, node, rank));
        let mut layout =
            Self { slots: slots.collect(), routes: vec![], bands: vec![], width: 0.0, layers: vec![] };
        layout.route(group);
        layout.order();
        layout.spread();
        layout.stack();
        layout
    }

    pub(super) fn height(&self) -> f64 {
        self.bands.last().map_or(0.0, |band| band.1)
    }

    /// Where the arrow that goes on to `next` meets the box of `node`.
    pub(super) fn port(&self, node: usize, next: usize) -> f64 {
        let own = &self.slots[node];
        let links = &own.links[usize::from(self.slots[next].layer > own.layer)];
        let before = links.iter().filter(|&&other| self.slots[other].x < self.slots[next].x).count();
        let share = own.width * 0.8 / links.len() as f64;
        let even = own.x - own.width * 0.4 + share * (before as f64 + 0.5);
        let is_straight = (self.slots[next].x - even).abs() < share * 0.4;
        if is_straight { self.slots[next].x } else { even }
    }

    fn route(&mut self, group: &Group) {
        for arrow in &group.arrows {
            let mut ends = [arrow.source, arrow.target];
            ends.sort_by_key(|&end| self.slots[end].layer);
            let mut route = vec![ends[0]];
            for layer in self.slots[ends[0]].layer + 1..self.slots[ends[1]].layer {
                let mut slot = Slot { layer, ..Slot::default() };
                if layer.abs_diff(self.slots[arrow.source].layer) == 1 {
                    (slot.right, slot.height) = (LABEL_GAP + arrow.label.width(), arrow.label.height());
                }
                route.push(self.slots.len());
                self.slots.push(slot);
            }
            route = if arrow.source == arrow.target { vec![] } else { [&route[..], &ends[1..]].concat() };
            for pair in route.windows(2) {
                self.slots[pair[0]].links[1].push(pair[1]);
                self.slots[pair[1]].links[0].push(pair[0]);
            }
            self.routes.push(route);
        }
        self.layers = vec![vec![]; self.slots.iter().map(|slot| slot.layer + 1).max().unwrap_or(0)];
        self.slots.iter().enumerate().for_each(|(index, slot)| self.layers[slot.layer].push(index));
    }

    /// Sorts each layer by its neighbours' places, down and up in turn, and keeps the order that crosses least.
    fn order(&mut self) {
        let count = self.layers.len();
        (0..count).for_each(|layer| self.number(layer));
        let mut best = (self.crossings(), self.layers.clone());
        for side in (0..SWEEPS).map(|sweep| sweep % 2) {
            for layer in (0..count).map(|step| if side == 0 { step } else { count - 1 - step }) {
                let pull = |&slot: &usize| (self.mean(slot, self.slots[slot].links[side].iter()), slot);
                let mut pulls: Vec<_> = self.layers[layer].iter().map(pull).collect();
                pulls.sort_by(|a, b| a.0.total_cmp(&b.0));
                self.layers[layer] = pulls.into_iter().map(|(_, slot)| slot).collect();
                self.number(layer);
            }
            let crossings = self.crossings();
            if crossings < best.0 {
                best = (crossings, self.layers.clone());
            }
        }
        self.layers = best.1;
    }

    fn number(&mut self, layer: usize) {
        let middle = self.layers[layer].len() as f64 / 2.0;
        for (place, &slot) in self.layers[layer].iter().enumerate() {
            self.slots[slot].x = place as f64 - middle;
        }
    }

    fn mean<'a>(&self, slot: usize, others: impl Iterator<Item = &'a usize>) -> f64 {
        let (sum, count) =
            others.fold((0.0, 0), |(sum, count), &other| (sum + self.slots[other].x, count + 1));
        if count == 0 { self.slots[slot].x } else { sum / f64::from(count) }
    }

    fn crossings(&self) -> usize {
        let mut crossings = 0;
        for layer in &self.layers {
            let mut earlier = Vec::new();
            for &slot in layer {
                let ends = self.slots[slot].links[1].iter().map(|&below| self.slots[below].x);
                crossings += ends.clone().flat_map(|end| earlier.iter().filter(move |&&x| x > end)).count();
                earlier.extend(ends);
            }
        }
        crossings
    }

    fn spread(&mut self) {
        let count = self.layers.len();
        for _ in 0..SWEEPS * 2 {
            (0..count).chain((0..count).rev()).for_each(|layer| self.settle(layer));
        }
        (0..self.routes.len()).for_each(|route| self.straighten(route));
        let least = self.slots.iter().map(|slot| slot.x - slot.left).fold(f64::INFINITY, f64::min);
        self.slots.iter_mut().for_each(|slot| slot.x = (slot.x - least).round());
        self.width = self.slots.iter().map(|slot| slot.x + slot.right).fold(0.0, f64::max);
    }

    /// Moves a layer's slots as near to their neighbours as their sizes allow. Slots that collide move as one.
    fn settle(&mut self, layer: usize) {
        let (mut offsets, mut end) = (Vec::new(), 0.0);
        let mut blocks: Vec<(f64, usize)> = Vec::new();
        for &index in &self.layers[layer] {
            let slot = &self.slots[index];
            let offset = end + slot.left;
            end = offset + slot.right + SLOT_GAP;
            offsets.push(offset);
            let (mut sum, mut size) = (self.mean(index, slot.links.iter().flatten()) - offset, 1);
            while let Some(last) = blocks.pop_if(|last| last.0 / last.1 as f64 > sum / size as f64) {
                (sum, size) = (sum + last.0, size + last.1);
            }
            blocks.push((sum, size));
        }
        let shifts = blocks.into_iter().flat_map(|(sum, size)| std::iter::repeat_n(sum / size as f64, size));
        for ((&index, offset), shift) in self.layers[layer].iter().zip(offsets).zip(shifts) {
            self.slots[index].x = offset + shift;
        }
    }

    /// Puts an arrow's own slots on one upright line, if their neighbours leave room for that.
    fn straighten(&mut self, route: usize) {
        let [_, inner @ .., _] = &self.routes[route][..] else { return };
        let (mut least, mut most) = (f64::NEG_INFINITY, f64::INFINITY);
        for slot in inner.iter().map(|&slot| &self.slots[slot]) {
            for other in self.layers[slot.layer].iter().map(|&other| &self.slots[other]) {
                if other.x < slot.x {
                    least = least.max(other.x + other.right + SLOT_GAP);
                } else if other.x > slot.x {
                    most = most.min(other.x - other.left - SLOT_GAP - slot.right);
                }
            }
        }
        if least <= most {
            let x = self.mean(inner[0], inner.iter()).clamp(least, most);
            inner.iter().for_each(|&slot| self.slots[slot].x = x);
        }
    }

    /// Leaves more room below a layer whose arrows go far sideways.
    fn stack(&mut self) {
        let mut top = 0.0;
        for layer in &self.layers {
            let height = layer.iter().map(|&slot| self.slots[slot].height).fold(0.0, f64::max);
            let mut sideways = 0.0_f64;
            for &index in layer {
                self.slots[index].y = top + height / 2.0;
                let slot = &self.slots[index];
                sideways = slot.links[1]
                    .iter()
                    .map(|&to| (self.slots[to].x - slot.x).abs())
                    .fold(sideways, f64::max);
            }
            self.bands.push((top, top + height));
            top += height + (24.0 + sideways / 6.0).min(90.0).round();
        }
    }
}

fn node_slot(group: &Group, index: usize, rank: usize) -> Slot {
    let node = &group.nodes[index];
    let (loops, others): (Vec<_>, Vec<_>) = (group.arrows.iter())
        .filter(|arrow| arrow.source == index || arrow.target == index)
        .partition(|arrow| arrow.source == arrow.target);
    let width = (node.text.width() + 32.0).max(84.0).max(others.len() as f64 * PORT_GAP);
    let loops_height: f64 = loops.iter().map(|arrow| arrow.label.height() + LOOP_GAP).sum();
    let loops_width = loops.iter().map(|arrow| REACH + LABEL_GAP + arrow.label.width()).fold(0.0, f64::max);
    Slot {
        width,
        height: (node.text.height() + 22.0).max(loops_height + LOOP_GAP),
        layer: 2 * rank,
        left: width / 2.0 + if node.is_initial { REACH + 4.0 } else { 0.0 },
        right: width / 2.0 + loops_width,
        ..Slot::default()
    }
}

/// Takes the nodes breadth first from the initial one, and puts each below its neighbours that came before.
/// Dead ends come last.
fn ranks(group: &Group) -> Vec<usize> {
    let mut ranks: Vec<Option<usize>> = vec![None; group.nodes.len()];
    let initial = group.nodes.iter().position(|node| node.is_initial);
    let goes_on =
        |&node: &usize| group.arrows.iter().any(|arrow| arrow.source == node && arrow.target != node);
    for root in
        initial.into_iter().chain((0..ranks.len()).filter(goes_on)).chain(0..ranks.len()).collect::<Vec<_>>()
    {
        let mut queue = VecDeque::from([root]);
        while let Some(node) = queue.pop_front() {
            if ranks[node].is_some() {
                continue;
            }
            let targets = group.arrows.iter().filter(|arrow| arrow.source == node).map(|arrow| arrow.target);
            let sources = group.arrows.iter().filter(|arrow| arrow.target == node).map(|arrow| arrow.source);
            let lowest = targets.clone().chain(sources).filter_map(|other| ranks[other]).max();
            ranks[node] = Some(lowest.map_or(0, |rank| rank + 1));
            queue.extend(targets.filter(goes_on));
        }
    }
    ranks.into_iter().flatten().collect()
}
