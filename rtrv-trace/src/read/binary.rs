//! The formats that are not text.

use std::io::{BufRead, ErrorKind};

use super::bag::{Bag, is_metadata};
use super::can::blf::Blf;
use super::error::{Cause, ReadError};
use super::magic;
use super::recording::Events;
use super::translator::Translator;
use crate::{Format, ReadOptions};

pub(super) enum Binary<R> {
    Blf(Box<Blf<R>>),
    Bag(Box<Bag>),
    Recording(Events),
}

/// `None` is for text.
pub(super) fn recognise(
    input: &mut impl BufRead,
    options: &ReadOptions,
) -> Result<Option<Format>, ReadError> {
    if options.path.as_ref().is_some_and(|path| path.is_dir() || is_metadata(path)) {
        return Ok(Some(Format::Bag));
    }
    let shown = loop {
        match input.fill_buf() {
            Ok(start) => break magic::recognise(start).map_err(|remedy| ReadError::new(0, remedy))?,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(Cause::Io(error).at(1)),
        }
    };
    Ok(shown.or(options.format.filter(|format| matches!(format, Format::Bag | Format::Blf))))
}

impl<R: BufRead> Binary<R> {
    pub(super) fn new(
        input: R,
        format: Format,
        options: &ReadOptions,
        translator: &Translator,
    ) -> Result<Self, ReadError> {
        match format {
            Format::Bag => Bag::new(input, options, translator).map(|bag| Self::Bag(Box::new(bag))),
            Format::Blf => Blf::new(input, options).map(|blf| Self::Blf(Box::new(blf))),
            _ => Events::new(input).map(Self::Recording),
        }
        .map_err(|cause| ReadError::new(0, cause))
    }

    /// Reads one message, and returns its number, or `None` at the end.
    #[inline]
    pub(super) fn next(&mut self, translator: &mut Translator) -> Result<Option<u64>, ReadError> {
        let (goes_on, count) = match self {
            Self::Blf(blf) => (blf.next(translator), blf.count),
            Self::Bag(bag) => (bag.next(translator), bag.count),
            Self::Recording(events) => (events.next(translator), events.count),
        };
        goes_on.map(|goes_on| goes_on.then_some(count)).map_err(|cause| ReadError::new(count, cause))
    }

    pub(super) fn notes(&self) -> Vec<String> {
        match self {
            Self::Blf(blf) => blf.notes().collect(),
            Self::Bag(bag) => bag.notes().collect(),
            Self::Recording(_) => vec![Events::NOTE.to_owned()],
        }
    }
}
