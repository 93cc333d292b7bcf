//! Why a command ends with exit status 2.

use std::fmt::Display;
use std::process::ExitCode;

use rtrv_compiler::Diagnostics;

use crate::console::{self, Color};

pub(crate) enum Failure {
    Message(String),
    Spec(Diagnostics),
}

pub(crate) type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    pub(crate) fn new(message: impl Display) -> Self {
        Self::Message(message.to_string())
    }

    /// A fault in a file, or in one of its lines.
    pub(crate) fn at(place: impl Display, cause: impl Display) -> Self {
        Self::Message(format!("{place}: {cause}"))
    }

    pub(crate) fn report(self) -> ExitCode {
        match self {
            Self::Message(message) => console::notice(Color::Red, "error", message),
            Self::Spec(diagnostics) => console::diagnostics(&diagnostics),
        }
        ExitCode::from(2)
    }
}
