//! Names the shared library. The number changes only with a release that breaks the ABI.

fn main() {
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,librtrv.so.0");
    println!("cargo::rerun-if-changed=build.rs");
}
