//! A table as one header for C99 and C++17: its bytes, its events and its quick steps.

use rtrv_core::Table;
use rtrv_core::internal::layout;

use super::banner::banner;
use super::c_values;
use super::names::{camel_case, distinct, is_identifier};
use super::steps::{self, Syntax, indented};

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
    // With the fingerprint in the guard, two specs of one name conflict instead of one hiding the other.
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
{senders}{steps}
#endif
",
        banner = banner(command),
        steps = steps(table, &prefix),
        senders = c_values::senders(table, (&prefix, &namespace), &variants, &reserved),
        constants = constants(&prefix, &events),
        variants = enumerators(&variants),
    )
}

const DATA: &str = ", const uint64_t *v, uint64_t p, uint64_t *r";

struct C<'a>(&'a str);

impl Syntax for C<'_> {
    fn name(&self, name: &str) -> String {
        // No event's constant begins so.
        format!("rtrv_generated_{}_{name}", self.0)
    }

    fn number(&self, value: u64) -> String {
        if value == u64::MAX { "UINT64_MAX".to_owned() } else { format!("UINT64_C({value})") }
    }

    fn truth(&self, value: bool) -> &'static str {
        if value { "1" } else { "0" }
    }

    fn function(&self, name: &str, _: usize, is_step: bool, body: &str) -> String {
        let (event, data, result) =
            if is_step { ("unsigned event, ", DATA, "int") } else { ("", "", "uint64_t") };
        let unused = if is_step { " (void)v; (void)p; (void)r;" } else { "" };
        let fault = if body.contains("f)") || body.contains("*f") { "uint64_t f[1] = {0};\n" } else { "" };
        format!(
            "RTRV_GENERATED {result} {name}(uint64_t *w, {event}uint64_t now{data}) {{\n{fault}(void)w; (void)now;{unused}\n{body}}}\n"
        )
    }

    fn select(&self, value: &str, cases: &[(u64, String)]) -> String {
        let arms: String = cases.iter().map(|(case, body)| format!("case {case}: {{\n{body}}}\n")).collect();
        format!("switch ({value}) {{\n{arms}default: break;\n}}\n")
    }

    fn define(&self, name: &str, value: &str) -> String {
        format!("const uint64_t {name} = {value};")
    }

    fn forever(&self, body: &str) -> String {
        format!("for (;;) {{\n{body}}}\n")
    }

    fn choose(&self, condition: &str, then: &str, otherwise: &str) -> String {
        format!("({condition} != 0 ? {then} : {otherwise})")
    }
}

/// The steps, which tell the library of themselves when the program is loaded. Its symbol is weak, so the header
/// still needs no library.
fn steps(table: Table<'_>, prefix: &str) -> String {
    let (syntax, version) = (C(prefix), layout::VERSION);
    let steps = steps::steps(table, &syntax);
    if steps.iter().all(Option::is_none) {
        return String::new();
    }
    let ours = syntax.name("");
    let has_values = table.monitors().any(|monitor| monitor.program().value_words() > 0);
    let (helpers, exact) =
        if has_values { (c_values::helpers(&ours), c_values::EXACT_FLOATS) } else { Default::default() };
    let code = indented(&steps.iter().flatten().map(|step| step.code.as_str()).collect::<String>(), 0);
    let names = steps.iter().map(|step| step.as_ref().map_or("NULL", |step| &step.name));
    let (list, count) = (names.map(|name| format!("    {name},\n")).collect::<String>(), steps.len());
    format!(
        r#"
// The same spec's steps as code, which rtrv_spec_from_static finds by itself.
#if defined(__GNUC__) && defined(__ELF__){exact}
#include <stddef.h>
#include <stdint.h>
#ifdef __cplusplus
extern "C" {{
#endif
#ifndef RTRV_GENERATED
#define RTRV_GENERATED __attribute__((__unused__)) static __inline__
__attribute__((__weak__)) void rtrv_announce_steps(const void *table, unsigned layout, const void *steps, size_t count);
#endif
RTRV_GENERATED uint64_t {ours}add(uint64_t a, uint64_t b) {{ return a + b < a ? UINT64_MAX : a + b; }}
RTRV_GENERATED uint64_t {ours}sub(uint64_t a, uint64_t b) {{ return a - b; }}
RTRV_GENERATED uint64_t {ours}least(uint64_t a, uint64_t b) {{ return a < b ? a : b; }}
RTRV_GENERATED int {ours}reaches(uint64_t a, uint64_t b) {{ return (a ^ UINT64_C(1) << 63) >= (b ^ UINT64_C(1) << 63); }}
{helpers}{code}static int (*const {ours}steps[])(uint64_t *, unsigned, uint64_t{DATA}) = {{
{list}}};
__attribute__((__constructor__(101))) static void {ours}load(void) {{
    if (rtrv_announce_steps) rtrv_announce_steps({prefix}_table, {version}, {ours}steps, {count});
}}
__attribute__((__destructor__(101))) static void {ours}unload(void) {{
    if (rtrv_announce_steps) rtrv_announce_steps({prefix}_table, {version}, NULL, 0);
}}
#ifdef __cplusplus
}}
#endif
#endif
"#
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
