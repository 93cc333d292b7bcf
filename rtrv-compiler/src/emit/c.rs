//! A table as one header for C99 and C++17: its bytes and its events.

use rtrv_core::Table;

use super::banner::banner;
use super::names::{camel_case, distinct, is_identifier};

const BYTES_PER_LINE: usize = 16;

/// C++ keywords, common macros, and names that the system's headers declare: none can name a namespace.
const RESERVED: &str = "\
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t \
    class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue \
    contract_assert decltype default delete do double dynamic_cast else enum explicit export extern false \
    float for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or \
    or_eq private protected public register reinterpret_cast requires return short signed sizeof static \
    static_assert static_cast struct switch template this thread_local throw true try typedef typeid \
    typename typeof union unsigned using virtual void volatile wchar_t while xor xor_eq \
    EOF FILE I NAN NULL errno i386 linux main std stderr stdin stdout unix \
    abort abs accept access acct alarm bind clock clone close connect cos daemon div dup error exit exp \
    floor fork free gamma index ioctl kill link listen log malloc mount nice open pause pipe poll pow printf \
    raise rand random read reboot recv remove rename rewind round select send shutdown signal sin sleep \
    socket sqrt stat sync syscall syslog system tan tee time timeval timespec times timezone tm truncate \
    wait write y0 y1";

/// The same table, name and command give the same text.
pub(crate) fn header(table: Table<'_>, name: &str, command: &[String]) -> String {
    let (prefix, events) = (prefix(name), table.events().collect::<Vec<_>>());
    let reserved: Vec<_> = RESERVED.split(' ').collect();
    let namespace = if reserved.contains(&&*prefix) { format!("{prefix}_") } else { prefix.clone() };
    // An event's own spelling may be any keyword or macro, which the underscore steers clear of.
    let variants = distinct(&events, camel_case, |event| format!("{event}_"), &reserved);
    let bytes: String = table.as_bytes().chunks(BYTES_PER_LINE).map(byte_line).collect();
    // With the fingerprint in the guard, two specs of one name clash instead of one hiding the other.
    let guard = format!("RTRV_GENERATED_{prefix}_{:08X}", table.fingerprint());
    format!(
        "{banner}

#ifndef {guard}
#define {guard}

// The events of {prefix}_table.
typedef enum {prefix}_event {{
{constants}}} {prefix}_event;

#ifdef __cplusplus
#include <cstdint>

namespace {namespace} {{
enum class Event : std::uint16_t {{
{variants}}};
}}
#endif

// The compiled spec.
#ifdef __GNUC__
__attribute__((__unused__))
#endif
static const unsigned char {prefix}_table[] = {{
{bytes}}};

#endif
",
        banner = banner(command),
        constants = constants(&prefix, &events),
        variants = enumerators(&variants),
    )
}

/// The words of `name`, joined so that they begin identifiers that are neither C's own nor rtrv.h's.
fn prefix(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let joined = words.collect::<Vec<_>>().join("_");
    match joined.as_str() {
        "" => "spec".to_owned(),
        word if !is_identifier(word) || word.eq_ignore_ascii_case("rtrv") => format!("spec_{word}"),
        _ => joined,
    }
}

fn constants(prefix: &str, events: &[&str]) -> String {
    let capitals = prefix.to_ascii_uppercase();
    if events.is_empty() {
        return format!("    {capitals}_NO_EVENTS = -1 // C has no empty enum.\n");
    }
    let as_spelt =
        |event: &str| format!("{capitals}_{}", event.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
    let reserved = [&*format!("{prefix}_table"), &*format!("{prefix}_event")].map(str::to_owned);
    let usual = |event: &str| as_spelt(event).to_ascii_uppercase();
    enumerators(&distinct(events, usual, as_spelt, &reserved.each_ref().map(String::as_str)))
}

fn enumerators(names: &[String]) -> String {
    names.iter().enumerate().map(|(number, name)| format!("    {name} = {number},\n")).collect()
}

fn byte_line(bytes: &[u8]) -> String {
    bytes.iter().fold("   ".to_owned(), |line, byte| line + &format!(" 0x{byte:02x},")) + "\n"
}
