//! Compiles the six contracts as an application would.

fn main() {
    for name in ["response", "weakly", "readme", "tutorial", "keyed", "five"] {
        rtrv_compiler::build(format!("specs/{name}.rtrv"));
    }
}
