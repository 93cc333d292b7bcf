//! The monitors for events that answer others.

use std::collections::BTreeMap;

use super::bound::{Bound, ENOUGH, above};
use super::timing::room;
use super::writer::{Writer, words};
use crate::survey::pairs::{Link, Pair};
use crate::{Margin, Survey};

const BEGINNINGS: [&str; 14] = [
    "begin", "start", "enter", "entry", "request", "req", "send", "open", "wake", "waking", "wakeup",
    "release", "ping", "rise",
];
const ENDINGS: [&str; 15] = [
    "end", "stop", "exit", "done", "finish", "response", "resp", "reply", "ack", "close", "complete", "pong",
    "fall", "run", "grant",
];

pub(super) struct Chains<'a> {
    survey: &'a Survey,
    margin: Margin,
    /// The pairs in which the triggers were answered.
    sound: BTreeMap<Link, &'a Pair>,
    /// Of each response, the link from the nearest of its triggers.
    hops: BTreeMap<usize, Link>,
}

impl<'a> Chains<'a> {
    pub(super) fn new(survey: &'a Survey, margin: Margin) -> Self {
        let mut chains = Self { survey, margin, sound: BTreeMap::new(), hops: BTreeMap::new() };
        chains.sound = survey.pairs.iter().filter(|&(link, pair)| chains.is_sound(link, pair)).collect();
        let mut links: Vec<_> = chains.sound.keys().copied().collect();
        // The wait for the next round is a link too. It comes last, and would close a circle.
        links.sort_by_key(|link| (!chains.is_named(*link), chains.sound[link].latencies.mean() as u64));
        for link @ (trigger, response, _) in links {
            if !chains.hops.contains_key(&response)
                && !chains.ancestors(trigger).any(|ancestor| ancestor == response)
            {
                chains.hops.insert(response, link);
            }
        }
        chains
    }

    /// How long after the last `subject` its chain may go on.
    pub(super) fn drain(&self, subject: usize) -> f64 {
        let from_it = self
            .sound
            .iter()
            .filter(|&(&(trigger, _, is_keyed), pair)| trigger == subject && is_keyed && pair.open == 0);
        let onward = from_it
            .filter(|&(&(_, response, _), _)| self.ancestors(response).any(|ancestor| ancestor == subject));
        onward.map(|(_, pair)| pair.latencies.quantile(0.99)).fold(0.0, f64::max)
    }

    /// The event that every `subject` answers, and that is always answered.
    pub(super) fn trigger(&self, subject: usize) -> Option<&'a str> {
        let link = self.hops.get(&subject)?;
        (self.is_answered(link.0, self.sound[link]) && self.few_are_spare(*link, self.sound[link]))
            .then(|| self.name(link.0))
    }

    pub(super) fn write(&self, writer: &mut Writer) {
        for &link in self.hops.values() {
            writer.section(format_args!(
                "{} answers {}{}.",
                self.name(link.1),
                self.name(link.0),
                for_each_key(link)
            ));
            self.latency(link, writer);
        }
        for (&last, &(.., is_keyed)) in &self.hops {
            let mut chain: Vec<_> = self.ancestors(last).collect();
            chain.reverse();
            let link = (chain[0], last, is_keyed);
            if chain.len() > 2
                && self.sound.contains_key(&link)
                && self.hops.values().all(|hop| hop.0 != last)
            {
                let names: Vec<_> = chain.into_iter().map(|subject| self.name(subject)).collect();
                writer.section(format_args!(
                    "The chain {} from end to end{}.",
                    names.join(", "),
                    for_each_key(link)
                ));
                self.latency(link, writer);
            }
        }
    }

    fn latency(&self, link: Link, writer: &mut Writer) {
        let (pair, trigger, response) = (self.sound[&link], self.name(link.0), self.name(link.1));
        let about = format!("{trigger} to {response}");
        let bound = Bound::upper(self.limit(pair), &pair.latencies, "latencies", self.margin);
        let most = writer.constant(&format!("{about} max"), &bound);
        let (is_answered, own) = (self.is_answered(link.0, pair), &self.survey.subjects[link.0]);
        // A key that may stay unanswered keeps its place for the whole bound.
        let (open, when) = match is_answered {
            true => (pair.peak.max(pair.open.div_ceil(self.survey.runs)), "open at once"),
            false => {
                (pair.peak + (self.limit(pair) / own.rhythm.gaps.mean().max(1.0)) as u64, "within that bound")
            }
        };
        let room = link.2.then(|| writer.constant(&format!("{about} keys"), &room(open, when)));
        [trigger, response].into_iter().for_each(|event| writer.declare(event));
        let strict = format!("responds_within({trigger}, {response}, {most})");
        if is_answered {
            return writer.monitor(&about, room.as_deref(), strict);
        }
        let (answers, all) = (pair.latencies.count, own.count);
        writer.comment(format_args!(
            "Only {answers} of {all} were answered, so a loss passes. To forbid one, write {strict}."
        ));
        writer.monitor(
            &about,
            room.as_deref(),
            format_args!("always {response} -> once[0, {most}] {trigger}"),
        );
    }

    /// Those at the start of a run answer what came before it.
    fn few_are_spare(&self, (_, response, is_keyed): Link, pair: &Pair) -> bool {
        let spare = self.survey.subjects[response].count - pair.latencies.count;
        spare <= self.survey.runs * if is_keyed { 2 * pair.peak } else { 1 }
    }

    fn limit(&self, pair: &Pair) -> f64 {
        above(&pair.latencies, self.margin, f64::INFINITY)
    }

    fn is_answered(&self, trigger: usize, pair: &Pair) -> bool {
        pair.latencies.count + pair.open == self.survey.subjects[trigger].count
            && pair.longest_open <= self.limit(pair)
    }

    fn is_sound(&self, link @ (trigger, response, is_keyed): Link, pair: &Pair) -> bool {
        let (answers, own) = (pair.latencies.count, &self.survey.subjects[response]);
        let is_named = self.is_named(link);
        let (few_are_spare, triggers) = (self.few_are_spare(link, pair), self.survey.subjects[trigger].count);
        let has_few_losses = is_keyed && own.count == answers && 10 * answers >= 8 * triggers;
        // Two sources with one period take turns too, but only a cause passes its jitter on.
        let is_caused = match pair.gaps.slope() {
            Some((slope, error)) if slope > 0.5 && slope > 4.0 * error => true,
            Some((slope, error)) if slope < 0.5 && 1.0 - slope > 3.0 * error => false,
            _ => !self.survey.format.is_some_and(|format| format.is_can()),
        };
        answers >= ENOUGH
            && pair.latencies.most() > 0.0
            && [trigger, response]
                .into_iter()
                .all(|subject| self.survey.objection(&self.survey.subjects[subject]).is_none())
            && (self.is_answered(trigger, pair) || has_few_losses)
            && (few_are_spare || is_keyed && (is_named || own.keys.steady < 5 * own.keys.unsteady))
            && (is_caused || is_named)
    }

    /// Whether the names are like `job_begin` and `job_end`.
    fn is_named(&self, (trigger, response, _): Link) -> bool {
        let stem = |subject, roles: &[&str]| {
            let mut words = words(self.name(subject));
            words.remove(words.iter().rposition(|word| roles.contains(&word.as_str()))?);
            Some(words)
        };
        stem(trigger, &BEGINNINGS).is_some_and(|own| Some(own) == stem(response, &ENDINGS))
    }

    /// `subject`, its trigger, and so on.
    fn ancestors(&self, subject: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(subject), |subject| self.hops.get(subject).map(|hop| hop.0))
    }

    fn name(&self, subject: usize) -> &'a str {
        &self.survey.subjects[subject].name
    }
}

fn for_each_key((.., is_keyed): Link) -> &'static str {
    if is_keyed { ", for each key" } else { "" }
}
