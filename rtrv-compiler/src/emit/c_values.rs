//! What a C header has for values: a typed way to send each event with fields, and the helpers of its steps.

use rtrv_core::internal::code::op;
use rtrv_core::{Table, Type};

use super::names::distinct;

/// Where C's floats may round otherwise or ignore a NaN, the table does the steps.
pub(super) const EXACT_FLOATS: &str =
    " && !defined(__FAST_MATH__) && !__FINITE_MATH_ONLY__ && __FLT_EVAL_METHOD__ == 0";

/// For each event with fields: in C a struct and two functions, and in C++ a struct that `event` takes.
pub(super) fn senders(
    table: Table<'_>,
    (prefix, namespace): (&str, &str),
    variants: &[String],
    reserved: &[&str],
) -> String {
    let (mut plain, mut classes) = (String::new(), String::new());
    let reserved =
        [reserved, &["restrict", "rtrv_event", "rtrv_values", "_Bool", "complex", "Event"]].concat();
    let class_names = distinct(
        &variants.iter().map(String::as_str).collect::<Vec<_>>(),
        str::to_owned,
        str::to_owned,
        &["Event"],
    );
    for (((name, variant), class), event) in table.events().zip(variants).zip(&class_names).zip(0..) {
        let (fields, count) = (table.fields(event), table.fields(event).len());
        let spelt: Vec<_> = fields.clone().map(|field| field.name).collect();
        let mut pieces: [String; 4] = Default::default();
        for (field, member) in
            fields.zip(distinct(&spelt, str::to_owned, str::to_owned, &[&reserved[..], &[class]].concat()))
        {
            let (of, in_c, in_cpp, count) = match field.of {
                Type::Bool => ("BOOL", "bool", "bool", ""),
                Type::Float => ("FLOAT", "double", "double", ""),
                Type::Time => ("TIME", "int64_t", "::rtrv::Duration", ".count()"),
                Type::Instant => ("INSTANT", "int64_t", "::rtrv::Instant", ".time_since_epoch().count()"),
                _ => ("INT", "int64_t", "::std::int64_t", ""),
            };
            let value = |text: String| match field.of {
                Type::Float => format!("{{RTRV_TYPE_{of}, 0, {text}}}, "),
                _ => format!("{{RTRV_TYPE_{of}, {text}, 0}}, "),
            };
            pieces[0] += &format!(
                "    {in_c} {member};{}\n",
                if count.is_empty() { "" } else { " // In nanoseconds." }
            );
            pieces[1] += &value(format!("fields.{member}"));
            pieces[2] += &format!("    {in_cpp} {member};\n");
            pieces[3] += &value(format!("{member}{count}"));
        }
        let [members, values, class_members, class_values] =
            pieces.each_ref().map(|text| text.trim_end_matches(' '));
        if count > 0 {
            plain += &format!(
                "
typedef struct {prefix}_{name}_fields {{
{members}}} {prefix}_{name}_fields;

// Checks the event `{name}`. `key` and `stamp_ns` may be null.
static inline int {prefix}_{name}_send(rtrv_monitor *monitor, const uint64_t *key, const int64_t *stamp_ns, {prefix}_{name}_fields fields) {{
    const rtrv_value values[] = {{{values}}};
    return rtrv_monitor_event_with(monitor, {event}, key, stamp_ns, values, {count});
}}

// Sends it to a server.
static inline int {prefix}_{name}_produce(rtrv_producer *producer, const uint64_t *key, const int64_t *stamp_ns, {prefix}_{name}_fields fields) {{
    const rtrv_value values[] = {{{values}}};
    return rtrv_producer_event_with(producer, {event}, key, stamp_ns, values, {count});
}}
"
            );
            classes += &format!(
                "struct {class} {{
{class_members}    static constexpr Event rtrv_event = Event::{variant};
    ::std::array<rtrv_value, {count}> rtrv_values() const noexcept {{ return {{{{{class_values}}}}}; }}
}};
"
            );
        }
    }
    if plain.is_empty() {
        return plain;
    }
    format!(
        "
#include <stdbool.h>
#include \"rtrv.h\"
{plain}
#ifdef __cplusplus
#include <array>
#include \"rtrv.hpp\"

namespace {namespace} {{
{classes}}}
#endif
"
    )
}

/// `after`, `input`, `push`, `compute`, `real` and `finite`, whose names begin with `ours`.
pub(super) fn helpers(ours: &str) -> String {
    let checked = |name: &str| format!("if (__builtin_{name}_overflow(a, b, &n)) break; return (uint64_t)n;");
    let float = |sign: &str| format!("z = x {sign} y; goto real;");
    let divides = "if (b == 0 || (b == -1 && a == INT64_MIN)) break;";
    let cases = [
        (op::NEGATE, "if (a == INT64_MIN) break; return 0 - l;".to_owned()),
        (op::NOT, "return l == 0;".to_owned()),
        (op::COMPLEMENT, "return ~l;".to_owned()),
        (op::COUNT_ONES, "return (uint64_t)__builtin_popcountll(l);".to_owned()),
        (op::ABS, "if (a == INT64_MIN) break; return a < 0 ? 0 - l : l;".to_owned()),
        (op::TO_FLOAT, "z = (double)a; goto real;".to_owned()),
        (op::FLOAT_NEGATE, "return l ^ UINT64_C(1) << 63;".to_owned()),
        (op::FLOAT_ABS, "return l << 1 >> 1;".to_owned()),
        (op::ADD, checked("add")),
        (op::SUBTRACT, checked("sub")),
        (op::MULTIPLY, checked("mul")),
        (op::DIVIDE, format!("{divides} return (uint64_t)(a / b);")),
        (
            op::DIVIDE_DOWN,
            format!("{divides} return (uint64_t)(a / b - (a % b != 0 && (a < 0) != (b < 0)));"),
        ),
        (op::REMAINDER, format!("{divides} return (uint64_t)(a % b);")),
        (op::SHIFT_LEFT, "if (r > 63 || (int64_t)(l << r) >> r != a) break; return l << r;".to_owned()),
        (op::SHIFT_RIGHT, "if (r > 63) break; return (uint64_t)(a >> r);".to_owned()),
        (op::AND, "return l & r;".to_owned()),
        (op::OR, "return l | r;".to_owned()),
        (op::XOR, "return l ^ r;".to_owned()),
        (op::MIN, "return b < a ? r : l;".to_owned()),
        (op::MAX, "return a < b ? r : l;".to_owned()),
        (op::LESS, "return a < b;".to_owned()),
        (op::EQUAL, "return l == r;".to_owned()),
        (op::FLOAT_ADD, float("+")),
        (op::FLOAT_SUBTRACT, float("-")),
        (op::FLOAT_MULTIPLY, float("*")),
        (op::FLOAT_DIVIDE, float("/")),
        (op::FLOAT_MIN, "return y < x ? r : l;".to_owned()),
        (op::FLOAT_MAX, "return x < y ? r : l;".to_owned()),
        (op::FLOAT_LESS, "return x < y;".to_owned()),
        (op::FLOAT_EQUAL, "return x <= y && x >= y;".to_owned()),
    ];
    let cases: String = cases
        .iter()
        .map(|(op, body)| format!("    case {op}: {}\n", body.replace("break; ", "{ break; } ")))
        .collect();
    // A result that is not finite is left to the table, which knows when that is a fault.
    format!(
        "RTRV_GENERATED uint64_t {ours}after(uint64_t a, uint64_t b) {{ return a >> 63 ? (0 - a > b ? 0 : a + b) : {ours}add(a, b); }}
RTRV_GENERATED uint64_t {ours}input(const uint64_t *v, unsigned at) {{ return v[at]; }}
RTRV_GENERATED void {ours}push(uint64_t sample, uint64_t ring, uint64_t *w, unsigned first, uint64_t *r) {{
    const uint64_t last = ring >> 12 & 0xfffff;
    w += first + (ring & 0xfff);
    r += ring >> 32;
    w[0] = w[0] >= last ? 0 : w[0] + 1;
    w[1] = r[w[0]] = sample;
    w[2] = r[w[0] >= last ? 0 : w[0] + 1];
}}
__attribute__((__always_inline__)) RTRV_GENERATED uint64_t {ours}compute(int op, uint64_t l, uint64_t r, uint64_t *f) {{
    const int64_t a = (int64_t)l, b = (int64_t)r;
    int64_t n;
    double x, y, z;
    __builtin_memcpy(&x, &l, 8);
    __builtin_memcpy(&y, &r, 8);
    switch (op) {{
{cases}    default: break;
    }}
    *f = 1;
    return 0;
real:
    if (!__builtin_isfinite(z)) {{ *f = 1; }}
    __builtin_memcpy(&l, &z, 8);
    return l;
}}
__attribute__((__always_inline__)) RTRV_GENERATED uint64_t {ours}real(int op, uint64_t l, uint64_t r) {{ uint64_t f = 0; return {ours}compute(op, l, r, &f); }}
RTRV_GENERATED uint64_t {ours}finite(uint64_t word, uint64_t *f) {{ if ((word >> 52 & 0x7ff) == 0x7ff) {{ *f = 1; }} return word; }}
"
    )
}
