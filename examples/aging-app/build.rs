fn main() {
    rtrv_compiler::build("aging.rtrv");
}
