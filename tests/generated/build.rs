//! Compiles the specs as an application's build script would.

fn main() {
    rtrv_compiler::build("specs/awkward-names.rtrv");
    rtrv_compiler::build("specs/no-events.rtrv");
    rtrv_compiler::Compiler::new().set("LIMIT", "7ms").build_as("specs/no-events.rtrv", "patient");
    rtrv_compiler::Compiler::new().time_unit("10us").build("../../examples/models/lift.xml");
}
