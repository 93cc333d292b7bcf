fn main() {
    rtrv_compiler::build("control.rtrv");
}
