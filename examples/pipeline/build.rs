fn main() {
    rtrv_compiler::build("pipeline.rtrv");
}
