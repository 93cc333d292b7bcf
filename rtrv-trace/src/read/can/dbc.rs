//! A DBC file: which frames are which messages, and where their signals lie.

use std::sync::Arc;

use can_dbc::{
    AttributeDefinition, AttributeValue, AttributeValueType, ByteOrder, DbcError, MultiplexIndicator,
    NumericValue, SignalExtendedValueType, ValueType,
};
use rtrv_core::Duration;
use rustc_hash::FxHashMap;

use super::frame::EXTENDED_FLAG;
use super::signal::{Message, Selector, Signal};
use crate::ReadError;
use crate::excerpt::excerpt;
use crate::read::bits::Bits;
use crate::read::number::Number;
use crate::read::scan::declarable;
use crate::read::values::Detail;

/// Where Vector's tools keep the signals that are in no message.
const NO_MESSAGE: &str = "VECTOR__INDEPENDENT_SIG_MSG";

/// The messages of a CAN bus.
#[derive(Clone, Debug)]
pub struct Dbc {
    messages: Arc<[Message]>,
    by_id: FxHashMap<u32, usize>,
    by_name: FxHashMap<String, u32>,
    /// The only interface or channel that it is for.
    pub interface: Option<String>,
}

impl Dbc {
    /// Reads a file's bytes, in UTF-8, UTF-16 or Windows-1252.
    pub fn parse(bytes: &[u8]) -> Result<Self, ReadError> {
        let text =
            encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace(['\r', '\x1a'], "\n") + "\n";
        let file = can_dbc::Dbc::try_from(text.as_str()).map_err(|error| match error {
            DbcError::Pest(error) => {
                let (pest::error::LineColLocation::Pos((line, _))
                | pest::error::LineColLocation::Span((line, _), _)) = error.line_col;
                let cause = format!(
                    "`{}` is not a line of a DBC file",
                    excerpt(error.line().trim_end_matches('␊').trim())
                );
                ReadError::new(line as u64, cause)
            }
            other => ReadError::new(0, format!("this is not a DBC file: {other}")),
        })?;
        let attributes = Attributes::of(&file);
        let (mut messages, mut by_id) = (Vec::new(), FxHashMap::default());
        let headings: FxHashMap<_, _> = text.lines().zip(1..).filter_map(heading).collect();
        for own in file.messages.iter().filter(|message| message.name != NO_MESSAGE) {
            let (written, line) =
                headings.get(&(own.name.as_str(), own.id.raw() as u16)).copied().unwrap_or_default();
            let fault =
                |cause: String| ReadError::new(line, format!("in the message `{}`, {cause}", own.name));
            // The parser keeps only 16 bits of an identifier that lacks the flag.
            let id = if (0x800..EXTENDED_FLAG).contains(&written) {
                written | EXTENDED_FLAG
            } else {
                own.id.raw()
            };
            if by_id.insert(id, messages.len()).is_some() {
                return Err(fault("the identifier is that of an earlier one".to_owned()));
            }
            messages.push(message(&file, &attributes, own).map_err(fault)?);
        }
        if messages.is_empty() {
            return Err(ReadError::new(0, "the DBC file has no message"));
        }
        let by_name = by_id.iter().map(|(&id, &place)| (messages[place].name.clone(), id)).collect();
        Ok(Self { messages: messages.into(), by_id, by_name, interface: None })
    }

    /// In the order of the file.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub(super) fn id_of(&self, name: &str) -> Option<u32> {
        self.by_name.get(name).copied()
    }

    pub(super) fn place(&self, id: u32) -> Option<usize> {
        self.by_id.get(&id).copied()
    }
}

/// By a message's name and the low bits of its identifier: all of that, and its line.
type Heading<'a> = ((&'a str, u16), (u32, u64));

fn heading((line, number): (&str, u64)) -> Option<Heading<'_>> {
    let mut words =
        line.trim_start().strip_prefix("BO_ ")?.split([' ', '\t', ':']).filter(|word| !word.is_empty());
    let id: u32 = words.next()?.parse().ok()?;
    Some(((words.next()?, id as u16), (id, number)))
}

/// The values of attributes, by their name and perhaps a message's identifier and a signal's name.
struct Attributes<'a>(FxHashMap<(&'a str, Option<u32>, &'a str), &'a AttributeValue>);

impl<'a> Attributes<'a> {
    fn of(file: &'a can_dbc::Dbc) -> Self {
        let defaults = file.attribute_defaults.iter().map(|each| ((&*each.name, None, ""), &each.value));
        let messages = file.attribute_values_message.iter();
        let messages = messages.map(|each| ((&*each.name, Some(each.message_id.raw()), ""), &each.value));
        let signals = file.attribute_values_signal.iter();
        let signals =
            signals.map(|each| ((&*each.name, Some(each.message_id.raw()), &*each.signal_name), &each.value));
        Self(defaults.chain(messages).chain(signals).collect())
    }

    fn get(&self, name: &'a str, id: u32, signal: &'a str) -> Option<&'a AttributeValue> {
        self.0.get(&(name, Some(id), signal)).or_else(|| self.0.get(&(name, None, ""))).copied()
    }

    /// A name of over 32 characters is cut short, and stands whole in an attribute.
    fn name(&self, attribute: &'a str, id: u32, signal: &'a str, short: &str) -> String {
        match self.get(attribute, id, signal) {
            Some(AttributeValue::String(long)) if !long.is_empty() => declarable(long).into_owned(),
            _ => declarable(short).into_owned(),
        }
    }

    fn cycle(&self, file: &can_dbc::Dbc, id: u32) -> Option<Duration> {
        let millis = match self.get("GenMsgCycleTime", id, "")? {
            AttributeValue::Uint(millis) => *millis as f64,
            AttributeValue::Int(millis) => *millis as f64,
            AttributeValue::Double(millis) => *millis,
            AttributeValue::String(millis) => millis.parse().ok()?,
        };
        let label = |index: usize| {
            file.attribute_definitions.iter().find_map(|definition| match definition {
                AttributeDefinition::Message(name, AttributeValueType::Enum(labels))
                    if name == "GenMsgSendType" =>
                {
                    labels.get(index)
                }
                _ => None,
            })
        };
        let way = match self.get("GenMsgSendType", id, "") {
            Some(AttributeValue::String(way)) => Some(way),
            Some(&AttributeValue::Uint(index)) => label(index as usize),
            Some(&AttributeValue::Int(index)) => label(index as usize),
            _ => None,
        };
        let way = way.map(|way| way.to_lowercase().replace([' ', '_'], "")).unwrap_or_default();
        let has = |words: &[&str]| words.iter().any(|word| way.contains(word));
        let pauses = has(&["active", "enabled"])
            || has(&["event", "spontan", "trigger"]) && !has(&["cyclic", "periodic"]);
        (millis > 0.0 && !pauses).then(|| Duration::from_nanos((millis * 1e6).round() as u64))
    }
}

fn message<'a>(
    file: &can_dbc::Dbc,
    attributes: &Attributes<'a>,
    own: &'a can_dbc::Message,
) -> Result<Message, String> {
    let id = own.id.raw();
    let signals = own.signals.iter().map(|each| {
        let name = attributes.name("SystemSignalLongSymbol", id, &each.name, &each.name);
        signal(file, own, each, name).map_err(|cause| format!("the signal `{}` {cause}", each.name))
    });
    let signals = signals.collect::<Result<Vec<_>, _>>()?;
    for first in &signals {
        let selectors =
            std::iter::successors(Some(first), |signal| Some(&signals[signal.selector.as_ref()?.0]));
        if selectors.take(signals.len() + 1).count() > signals.len() {
            return Err(format!("the multiplexers of `{}` select each other in a circle", first.name));
        }
    }
    Ok(Message {
        name: attributes.name("SystemMessageLongSymbol", id, "", &own.name),
        cycle: attributes.cycle(file, id),
        positions: signals.iter().map(|signal| signal.name.clone()).zip(0..).collect(),
        signals,
    })
}

fn signal(
    file: &can_dbc::Dbc,
    message: &can_dbc::Message,
    own: &can_dbc::Signal,
    name: String,
) -> Result<Signal, &'static str> {
    let is_float = file.signal_extended_value_type_list.iter().any(|each| {
        (each.message_id, &each.signal_name) == (message.id, &own.name)
            && each.signal_extended_value_type != SignalExtendedValueType::SignedOrUnsignedInteger
    });
    if is_float && !matches!(own.size, 32 | 64) {
        return Err("is a float, so it must have 32 or 64 bits");
    }
    let is_signed = own.value_type == ValueType::Signed;
    let bits = Bits::new(own.start_bit, own.size, own.byte_order == ByteOrder::BigEndian, is_signed);
    // A longer signal is a block of bytes, which no field can hold.
    let bits = bits.unwrap_or(Bits::NOWHERE);
    // As decimals, so that 35 times 0.01 is not above 0.35.
    let exact = |value: f64| Number::literal(&value.to_string()).unwrap_or(Number::Float(value));
    let scale = ((own.factor, own.offset) != (1.0, 0.0)).then(|| (exact(own.factor), exact(own.offset)));
    let [least, most] = [&own.min, &own.max].map(|bound| match *bound {
        NumericValue::Uint(bound) => bound as f64,
        NumericValue::Int(bound) => bound as f64,
        NumericValue::Double(bound) => bound,
    });
    let detail = Detail {
        bits: Some(bits.length).filter(|_| scale.is_none() && !is_float && !is_signed),
        range: (least < most).then_some((least, most)),
        ..Detail::default()
    };
    Ok(Signal { name, detail, bits, is_float, scale, selector: selector(file, message, own)? })
}

fn selector(
    file: &can_dbc::Dbc,
    message: &can_dbc::Message,
    own: &can_dbc::Signal,
) -> Result<Option<Selector>, &'static str> {
    let (MultiplexIndicator::MultiplexedSignal(value)
    | MultiplexIndicator::MultiplexorAndMultiplexedSignal(value)) = own.multiplexer_indicator
    else {
        return Ok(None);
    };
    let extended = file.extended_multiplex.iter();
    let extended: Vec<_> =
        extended.filter(|each| (each.message_id, &each.signal_name) == (message.id, &own.name)).collect();
    let place = message.signals.iter().position(|other| match extended.first() {
        Some(first) => other.name == first.multiplexor_signal_name,
        None => other.multiplexer_indicator == MultiplexIndicator::Multiplexor,
    });
    let ranges =
        extended.iter().flat_map(|each| &each.mappings).map(|range| range.min_value..=range.max_value);
    let values = ranges.chain(extended.is_empty().then_some(value..=value)).collect();
    Ok(Some((place.ok_or("is multiplexed, but has no multiplexer")?, values)))
}
