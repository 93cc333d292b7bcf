//! Which clock values of one state are live, and which are doomed.

use super::diagram;
use super::plot::{Layer, Paint, Plot};
use super::states::{Place, is_called};
use super::text::{AMBER, BLUE, GREY, INK, PURPLE};
use super::{Refusal, Request};
use crate::analysis::Part;
use crate::analysis::wording::Wording;
use crate::budget::{Budget, Limits};
use crate::zone::{Constraint, Federation, Zone, each_clock};

const MAX_ZONES: usize = 200;
const EVENT_COLORS: [&str; 5] = [BLUE, PURPLE, AMBER, "#00787a", INK];

pub(super) fn plot(words: Wording<'_>, parts: &[Part], request: &Request<'_>) -> Result<Plot, Refusal> {
    let place = choose_place(words, parts, request.state)?;
    let axes = choose_axes(place, request.clocks)?;
    let names = &place.part.graph.clocks;
    let mut title = diagram::title(words.model, &format!("zones of {}", place.name().replace(',', ", ")));
    let hidden: Vec<_> =
        active(place).filter(|clock| !axes.contains(clock)).map(|c| &*names[c - 1]).collect();
    if !hidden.is_empty() {
        title.add_wide(GREY, &format!("a projection that leaves out {}", hidden.join(", ")));
    }
    let (live, doomed) = (project(place.live(), &axes), project(&doomed(place)?, &axes));
    let both = live.iter().flat_map(|live| doomed.iter().filter_map(|doomed| live.intersection(doomed)));
    let both = both.collect();
    let area = |zones, fill, edge, meaning: &str| Layer {
        zones,
        paint: Paint::Area { fill, edge },
        meaning: meaning.to_owned(),
    };
    let mut layers = vec![
        area(doomed, "#f6b9b9", "#c0262d", "doomed: the contract can no longer be met"),
        area(live, "#cdeccf", "#2b7d3b", "live: the contract can still be met"),
        area(both, "#fbe7a8", AMBER, "live or doomed, depending on the clocks that are not shown"),
    ];
    let mut events = event_layers(place, &axes);
    layers.extend(events.by_ref().take(EVENT_COLORS.len()));
    match events.count() {
        0 => {}
        more => title.add_wide(GREY, &format!("{more} more transitions are not outlined")),
    }
    layers.retain(|layer| !layer.zones.is_empty());
    Ok(Plot { title, axes: axes.iter().map(|&clock| names[clock - 1].clone()).collect(), layers })
}

fn too_many_zones() -> Refusal {
    Refusal(format!("the plot passes the limit of {MAX_ZONES} live or doomed zones"))
}

/// The clocks that may be read before their next reset.
fn active(place: Place<'_>) -> impl Iterator<Item = usize> {
    each_clock(place.part.forward.active[place.location])
}

fn choose_place<'a>(
    words: Wording<'a>,
    parts: &'a [Part],
    state: Option<&str>,
) -> Result<Place<'a>, Refusal> {
    let timed = Place::all(words, parts).filter(|place| place.part.graph.dim() > 1);
    let reached = timed.filter(|place| place.part.forward.regions[place.location].is_some());
    let Some(most) = reached.clone().map(|place| active(place).count().min(2)).max() else {
        return Err(Refusal(format!("monitor `{}` reads no clock, so it has no zones", words.model.name)));
    };
    let fits = |place: &Place<'_>| state.map_or(active(*place).count() >= most, |state| place.matches(state));
    match (&reached.clone().filter(fits).collect::<Vec<_>>()[..], state) {
        ([only], _) => Ok(*only),
        ([], Some(state)) => {
            Err(Place::choose(&format!("no run reaches a state `{state}` with clocks"), reached))
        }
        (several, _) => Err(Place::choose("several states could be plotted", several.iter().copied())),
    }
}

fn choose_axes(place: Place<'_>, wanted: &[String]) -> Result<Vec<usize>, Refusal> {
    let names = &place.part.graph.clocks;
    let among = |problem: &str| Refusal::among(problem, "--clocks", names.iter().cloned());
    let find = |wanted: &String| {
        let mut found = (1..=names.len()).filter(|&clock| is_called(&names[clock - 1], wanted.trim()));
        let only = found.next().filter(|_| found.next().is_none());
        only.ok_or_else(|| among(&format!("`{wanted}` does not name one clock of this state")))
    };
    let mut axes: Vec<_> = wanted.iter().map(find).collect::<Result<_, _>>()?;
    if axes.is_empty() {
        axes.extend(active(place));
    }
    match axes[..] {
        [] => Ok(vec![1]),
        [_] => Ok(axes),
        [first, second] if first != second => Ok(axes),
        _ => Err(among("a plot has one clock, or two different ones")),
    }
}

/// The values that are not live, of those that a run may bring here or that silence then leads to.
fn doomed(place: Place<'_>) -> Result<Federation, Refusal> {
    let Part { graph, forward, .. } = place.part;
    let region = forward.zone(place.location, graph.dim());
    let later =
        region.clone().and_then(|zone| zone.future().within(&graph.locations[place.location].waiting));
    if place.live().len() > MAX_ZONES {
        return Err(too_many_zones());
    }
    let budget = Budget::new(Limits::default(), "", &|_| {});
    let doomed = Federation::merged(region.into_iter().chain(later), &budget)
        .and_then(|reached| reached.minus(place.live().iter(), &budget));
    doomed.ok().filter(|doomed| doomed.len() <= MAX_ZONES).ok_or_else(too_many_zones)
}

fn event_layers(place: Place<'_>, axes: &[usize]) -> impl Iterator<Item = Layer> {
    let steps = place.part.graph.outgoing(place.location).map(|(_, step)| step);
    let guards = steps.filter(|step| !step.is_timeout()).map(move |step| (step, place.real_guard(step)));
    let possible = guards.filter(|(_, guard)| !guard.is_empty());
    possible.zip(EVENT_COLORS.iter().cycle().enumerate()).map(move |((step, guard), (index, color))| {
        let condition = place.condition(&guard, &place.stable());
        let when = condition.map_or("wherever it is live".to_owned(), |text| format!("when {text}"));
        let meaning = format!("{} is accepted {when}", place.trigger(step));
        Layer { zones: project(&guard, axes), paint: Paint::Hatch { color, index }, meaning }
    })
}

/// Zones over two clocks. A canonical matrix is projected by dropping the other clocks' rows and columns.
fn project(zones: &[Zone], axes: &[usize]) -> Vec<Zone> {
    let axis = |clock: usize| [0].iter().chain(axes).position(|&own| own == clock);
    let keep = |own: Constraint| Some(Constraint { left: axis(own.left)?, right: axis(own.right)?, ..own });
    zones
        .iter()
        .filter_map(|zone| Zone::of(3, &Vec::from_iter(zone.constraints().filter_map(keep))))
        .collect()
}
