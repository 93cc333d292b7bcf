//! Compiles the contracts as an application would.

fn main() {
    for name in ["response", "weakly", "readme", "tutorial", "keyed", "five"] {
        rtrv_compiler::build(format!("specs/{name}.rtrv"));
    }
    for name in ["bare", "compared", "windowed"] {
        rtrv_compiler::build(format!("specs/values/{name}.rtrv"));
    }
}
