//! What one check finds.

/// What was seen, with a remedy if it needs one.
pub(super) struct Answer(pub String, pub Option<&'static str>);

impl Answer {
    pub(super) fn fine(found: impl Into<String>) -> Self {
        Self(found.into(), None)
    }

    pub(super) fn warning(found: impl Into<String>, remedy: &'static str) -> Self {
        Self(found.into(), Some(remedy))
    }

    pub(super) fn fine_if(fine: bool, found: impl Into<String>, remedy: &'static str) -> Self {
        Self(found.into(), (!fine).then_some(remedy))
    }
}
