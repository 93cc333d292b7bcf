//! The fields that a rule names, and the arithmetic on them. Errors continue "line N of the mapping".

use std::fmt;

use crate::excerpt::excerpt;
use crate::read::bits::{Bits, decode_hex};
use crate::read::datum::Datum;
use crate::read::number::{Number, hex};
use crate::read::record::Fields;

/// The spellings of a field: the first that a line has counts.
#[derive(Clone, Debug)]
pub(super) struct Field(pub Vec<String>);

/// A field, and the arithmetic on it from left to right.
#[derive(Clone, Debug)]
pub(super) struct Value {
    pub field: Field,
    pub form: Form,
    pub steps: Vec<(Step, Number)>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Form {
    AsWritten,
    Hex,
    Bits(Bits),
}

/// `None` is for operands that are not whole, where they must be.
pub(super) type Step = fn(Number, Number) -> Option<Number>;

/// A line's fields, and over them the named groups that a rule's expressions have caught.
pub(super) struct Scope<'a> {
    pub fields: &'a dyn Fields,
    pub groups: Vec<(&'a str, String)>,
}

impl Scope<'_> {
    pub(super) fn get(&self, name: &str) -> Result<Option<Datum<'_>>, String> {
        match self.groups.iter().rfind(|(group, _)| *group == name) {
            Some((_, text)) => Ok(Some(Datum::of_text(text))),
            None => self.fields.get(name),
        }
    }
}

impl Field {
    pub(super) fn find<'s>(&self, scope: &'s Scope<'_>) -> Result<Option<Datum<'s>>, String> {
        let found = self.0.iter().find_map(|name| scope.get(name).transpose()).transpose();
        found.map_err(|cause| format!("cannot read `{self}`: {cause}"))
    }

    pub(super) fn datum<'s>(&self, scope: &'s Scope<'_>) -> Result<Datum<'s>, String> {
        self.find(scope)?.ok_or_else(|| format!("needs the field `{self}`, which this line lacks"))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("|"))
    }
}

impl Value {
    pub(super) fn plain(field: Field) -> Self {
        Self { field, form: Form::AsWritten, steps: Vec::new() }
    }

    pub(super) fn is_plain(&self) -> bool {
        matches!(self.form, Form::AsWritten) && self.steps.is_empty()
    }

    pub(super) fn datum<'s>(&self, scope: &'s Scope<'_>) -> Result<Datum<'s>, String> {
        let datum = self.field.datum(scope)?;
        if self.is_plain() || datum.is_missing() {
            return Ok(datum);
        }
        let first = match self.form {
            Form::AsWritten => self.number_in(datum)?,
            Form::Hex => {
                let number = hex(datum.text().trim()).ok_or_else(|| self.misfit("a whole number", datum))?;
                if self.steps.is_empty() {
                    return Ok(Datum::Identifier(number));
                }
                Number::Exact(number.into(), 0)
            }
            Form::Bits(bits) => {
                let number = match datum {
                    Datum::Bytes(bytes) => bits.number(bytes),
                    _ => {
                        let (digits, mut bytes) =
                            (datum.text().replace([' ', ':', '.', '-'], ""), Vec::new());
                        decode_hex(digits.trim_start_matches("0x"), &mut bytes)
                            .and_then(|()| bits.number(&bytes))
                    }
                };
                number.ok_or_else(|| self.misfit("more bytes", datum))?
            }
        };
        let result = self.steps.iter().try_fold(first, |value, (step, operand)| step(value, *operand));
        result.map(Datum::Number).ok_or_else(|| self.misfit("a whole number", datum))
    }

    /// `None` is for an empty cell or a NaN, which is neither equal nor unequal to anything.
    pub(super) fn number(&self, scope: &Scope<'_>) -> Result<Option<Number>, String> {
        let datum = Some(self.datum(scope)?).filter(|datum| !datum.is_missing());
        let number = datum.map(|datum| self.number_in(datum)).transpose()?;
        Ok(number.filter(|number| !matches!(number, Number::Float(value) if value.is_nan())))
    }

    fn number_in(&self, datum: Datum<'_>) -> Result<Number, String> {
        let number = datum.number().map_err(|cause| format!("cannot read `{}`: {cause}", self.field))?;
        number.ok_or_else(|| self.misfit("a number", datum))
    }

    fn misfit(&self, wanted: &str, datum: Datum<'_>) -> String {
        let (field, text) = (&self.field, datum.text());
        let is_hex = matches!(self.form, Form::AsWritten) && hex(&text).is_some();
        let advice =
            if is_hex { format!(": if that is hexadecimal, write `hex({field})`") } else { String::new() };
        format!("needs {wanted} in `{field}`, which is `{}`{advice}", excerpt(&text))
    }
}
