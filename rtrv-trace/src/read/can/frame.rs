//! One frame, in whichever log.

use crate::read::datum::Datum;
use crate::read::record::Fields;
use crate::read::values::Detail;

/// The mark of an extended identifier, in SocketCAN, BLF and DBC alike.
pub(super) const EXTENDED_FLAG: u32 = 0x8000_0000;
pub(super) const ID_MASK: u32 = 0x1FFF_FFFF;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Role {
    #[default]
    Data,
    /// With the length that it asks for.
    Remote(u8),
    Error,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Kind {
    #[default]
    Classic,
    /// With SocketCAN's flags: 1 for a bit rate switch, and 2 for the error state.
    Fd(u8),
    /// With `vcid`, `flags`, `sdt` and `af`.
    Xl([u32; 4]),
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Frame<'a> {
    pub interface: &'a str,
    /// With [`EXTENDED_FLAG`].
    pub id: u32,
    pub role: Role,
    pub kind: Kind,
    pub is_sent: Option<bool>,
    pub data: &'a [u8],
}

impl Frame<'_> {
    /// The event, unless a DBC file names one.
    pub(super) fn name(&self) -> &'static str {
        match self.role {
            Role::Data => "frame",
            Role::Remote(_) => "remote_frame",
            Role::Error => "error_frame",
        }
    }

    fn field(&self, name: &str) -> Option<Datum<'_>> {
        Some(match (name, self.kind, self.role) {
            ("id", ..) => Datum::Identifier((self.id & ID_MASK).into()),
            ("extended", ..) => Datum::of_whole(self.id >> 31),
            ("interface", ..) => Datum::of_text(self.interface),
            ("direction", ..) => Datum::of_text(if self.is_sent? { "T" } else { "R" }),
            ("len", _, Role::Remote(length)) => Datum::of_whole(length),
            ("len", ..) => Datum::of_whole(self.data.len() as u64),
            ("kind", Kind::Classic, _) => Datum::of_text("classic"),
            ("kind", Kind::Fd(_), _) => Datum::of_text("fd"),
            ("kind", Kind::Xl(_), _) => Datum::of_text("xl"),
            ("flags", Kind::Fd(flags), _) => Datum::of_whole(flags),
            ("vcid", Kind::Xl([value, ..]), _)
            | ("flags", Kind::Xl([_, value, ..]), _)
            | ("sdt", Kind::Xl([.., value, _]), _)
            | ("af", Kind::Xl([.., value]), _) => Datum::of_whole(value),
            (_, _, Role::Remote(_)) => return None,
            ("data", ..) => Datum::Bytes(self.data),
            _ => {
                let index =
                    name.strip_prefix("data_").or_else(|| name.strip_prefix("data[")?.strip_suffix(']'))?;
                Datum::of_whole(*self.data.get(index.parse::<usize>().ok()?)?)
            }
        })
    }
}

impl Fields for Frame<'_> {
    fn get(&self, name: &str) -> Result<Option<Datum<'_>>, String> {
        Ok(self.field(name))
    }

    fn list(&self, each: &mut dyn FnMut(&str, Detail)) {
        ["id", "len"].into_iter().for_each(|name| each(name, Detail::default()));
    }
}
