//! One instance's shared words: two copies of it, and how much of its silence has been reported.
//!
//! ```text
//! instance = the supervisor's claim, the runtime's claim on each copy, a tag for each copy,
//!            { alarm, the instance's words } twice
//! ```
//!
//! The owner writes the older copy and tags it with the generation that it is about to commit. The copy in
//! force is the one with the greatest tag that has been committed. So one commit puts any number in force.

use crate::sync::{AcqRel, Acquire, AtomicU64, Relaxed, Release};

const HEADER: usize = 5;

/// Who watches for misses. Each side reports every one for itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Runtime,
    Supervisor,
}

pub(super) const SIDES: [Side; 2] = [Side::Runtime, Side::Supervisor];

/// One of the two copies, as of the generation that wrote it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Version {
    is_second: bool,
    pub tag: u64,
}

/// Which of the reports that silence leads to have been made: the first warnings, and perhaps the miss.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Claim {
    pub missed: bool,
    pub warnings: u8,
}

impl Claim {
    /// Later warnings in the same silence are left to the owner.
    pub(super) const MOST_WARNINGS: u8 = 127;
    pub(super) const ALL: Self = Self { missed: true, warnings: Self::MOST_WARNINGS };

    /// Later versions and further reports give greater words.
    fn encode(self, version: Version) -> u64 {
        version.tag << 8 | u64::from(self.missed) << 7 | u64::from(self.warnings)
    }

    fn decode(word: u64, version: Version) -> Self {
        match (word >> 8).cmp(&version.tag) {
            std::cmp::Ordering::Less => Self::default(),
            std::cmp::Ordering::Equal => Self { missed: word & 0x80 != 0, warnings: word as u8 & 0x7f },
            // The owner has stepped it since, and reported the rest.
            std::cmp::Ordering::Greater => Self::ALL,
        }
    }
}

pub(super) struct SharedInstance<'r> {
    supervisor_claim: &'r AtomicU64,
    /// The owner claims a copy after it has put the other in force, which the alarm side may have claimed by then.
    runtime_claims: [&'r AtomicU64; 2],
    tags: [&'r AtomicU64; 2],
    copies: [&'r [AtomicU64]; 2],
}

impl<'r> SharedInstance<'r> {
    /// The shared words that an instance of `words` words takes.
    #[inline(always)]
    pub(super) fn size(words: usize) -> usize {
        HEADER + 2 * (1 + words)
    }

    /// The instance of `words` words at the start of `shared`.
    #[inline(always)]
    pub(super) fn at(shared: &'r [AtomicU64], words: usize) -> Option<Self> {
        let ([supervisor_claim, first_claim, second_claim, first_tag, second_tag], rest) =
            shared.split_first_chunk::<HEADER>()?;
        let (first, rest) = rest.split_at_checked(1 + words)?;
        let copies = [first, rest.get(..1 + words)?];
        Some(Self {
            supervisor_claim,
            runtime_claims: [first_claim, second_claim],
            tags: [first_tag, second_tag],
            copies,
        })
    }

    #[inline(always)]
    fn pick<T: Copy>([first, second]: [T; 2], is_second: bool) -> T {
        if is_second { second } else { first }
    }

    /// Brings its cache lines in.
    #[inline(always)]
    pub(super) fn fetch(&self) {
        let ([tag, _], [first, second]) = (self.tags, self.copies);
        let words = [Some(tag), first.last(), second.last()].into_iter().flatten();
        std::hint::black_box(words.fold(0, |all, word| all | word.load(Relaxed)));
    }

    /// The copy in force at `generation`. If later ones have been committed, it may be either.
    #[inline(always)]
    pub(super) fn version(&self, generation: u64) -> Version {
        let [first, second] = self.tags.map(|tag| tag.load(Relaxed));
        let is_second = first > generation || (first <= second && second <= generation);
        Version { is_second, tag: Self::pick([first, second], is_second) }
    }

    /// When the alarm side must look at a copy. It is stored inverted, so that zeroed memory has no alarm.
    #[inline(always)]
    pub(super) fn alarm(&self, version: Version) -> u64 {
        // ALARM, acquire: if this is a later generation's, the commit before that is seen.
        !Self::pick(self.copies, version.is_second).first().map_or(0, |alarm| alarm.load(Acquire))
    }

    /// The earlier alarm of the two copies. One is read again, since it may be in force by the time the other is read.
    pub(super) fn earlier_alarm(&self) -> u64 {
        let [first, second, again] =
            [false, true, false].map(|is_second| self.alarm(Version { is_second, tag: 0 }));
        first.min(second).min(again)
    }

    /// The copy in force, as the owner knows it between two commits.
    #[inline(always)]
    pub(super) fn newest(&self) -> Version {
        let [first, second] = self.tags.map(|tag| tag.load(Relaxed));
        Version { is_second: first <= second, tag: first.max(second) }
    }

    /// On the alarm side the words may be torn, unless `version` is still in force afterwards.
    #[inline(always)]
    pub(super) fn read(&self, version: Version, words: &mut [u64]) {
        let shared = Self::pick(self.copies, version.is_second).get(1..).unwrap_or_default();
        words.iter_mut().zip(shared).for_each(|(word, shared)| *word = shared.load(Relaxed));
    }

    /// Writes the copy that the commit of `generation` will put in the place of the [`newest`](Self::newest).
    #[inline(always)]
    pub(super) fn stage(&self, newest: Version, generation: u64, alarm: u64, words: &[u64]) {
        /// With one clock these are all the words, and they take no loop.
        const HEAD: usize = 7;
        #[inline(always)]
        fn copy(shared: &[AtomicU64], words: &[u64]) {
            for (shared, &word) in shared.iter().zip(words) {
                shared.store(word, Relaxed);
            }
        }
        Self::pick(self.tags, !newest.is_second).store(generation, Relaxed);
        if let Some((shared_alarm, shared)) = Self::pick(self.copies, !newest.is_second).split_first() {
            // ALARM, release.
            shared_alarm.store(!alarm, Release);
            match (shared.split_first_chunk::<HEAD>(), words.split_first_chunk::<HEAD>()) {
                (Some((shared_head, shared)), Some((head, words))) => {
                    copy(shared_head, head);
                    copy(shared, words);
                }
                _ => copy(shared, words),
            }
        }
    }

    /// Withdraws whatever has been staged since `generation` was committed. Returns the copy in force.
    pub(super) fn unstage(&self, generation: u64) -> Version {
        let current = self.version(generation);
        // A tag that grows tells a reader this withdrawal from the next.
        Self::pick(self.tags, !current.is_second).store(current.tag.saturating_sub(1), Release);
        current
    }

    fn claim_word(&self, side: Side, version: Version) -> &AtomicU64 {
        match side {
            Side::Runtime => Self::pick(self.runtime_claims, version.is_second),
            Side::Supervisor => self.supervisor_claim,
        }
    }

    /// What `side` has reported of the silence after `version`.
    pub(super) fn claimed(&self, side: Side, version: Version) -> Claim {
        Claim::decode(self.claim_word(side, version).load(Acquire), version)
    }

    /// Takes the right to report up to `claim`. Returns what had been taken before.
    pub(super) fn claim(&self, side: Side, version: Version, claim: Claim) -> Claim {
        Claim::decode(self.claim_word(side, version).fetch_max(claim.encode(version), AcqRel), version)
    }
}
