//! Compiles the specs as an application's build script would.

fn main() {
    rtrv_compiler::build("specs/awkward-names.rtrv");
    rtrv_compiler::build("specs/no-events.rtrv");
    rtrv_compiler::Compiler::new().set("LIMIT", "7ms").build_as("specs/no-events.rtrv", "patient");
    rtrv_compiler::Compiler::new().time_unit("10us").build("../../examples/models/lift.xml");
    rtrv_compiler::build("../../specs/drone.rtrv");
    corpus();
    docs();
}

/// A module for each Rust block of the docs. One without a `main` is the body of a function.
fn docs() {
    let pages = std::fs::read_dir("../../docs").unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let mut code = String::new();
    for (page, path) in pages.chain(["../../README.md".into()]).enumerate() {
        println!("cargo::rerun-if-changed={}", path.display());
        let text = std::fs::read_to_string(&path).unwrap();
        for (index, rest) in text.split("```rust\n").skip(1).enumerate() {
            let block = rest.split("```").next().unwrap();
            let items = match block.contains("fn main()") {
                true => block.to_owned(),
                false => format!(
                    "use crate::*; fn block(runtime: Runtime, mut monitor: Monitor<Event>) -> Fallible {{\n{block}Ok(()) }}"
                ),
            };
            code += &format!("// {}\nmod block_{page}_{index} {{\n{items}}}\n", path.display());
        }
    }
    rtrv_compiler::build("specs/control.rtrv");
    std::fs::write(std::path::Path::new(&std::env::var_os("OUT_DIR").unwrap()).join("docs.rs"), code)
        .unwrap();
}

/// A module for each sample of the corpus, and a function that gives each to `compare`.
fn corpus() {
    let (mut modules, mut calls) = (String::new(), String::new());
    for (index, sample) in rtrv_tests::corpus::samples().iter().enumerate() {
        let compiled = rtrv_compiler::Compiler::new().compile_str("s", &sample.text).unwrap();
        let source = compiled.rust_source(&[]);
        let variants = source.split_once("pub enum Event {").unwrap().1.split_once("\n}").unwrap().0.lines();
        let variants = variants
            .filter_map(|line| line.strip_prefix("    "))
            .filter(|line| line.starts_with(char::is_alphabetic));
        let arm = |(variant, event): (&str, u16)| {
            let fields = compiled
                .table()
                .fields(event)
                .zip(0..)
                .map(|(field, at)| format!("r#{}: Typed::of(values[{at}])?,", field.name));
            format!(
                "{event} => Box::new(s{index}::Event::{} {{ {} }}),",
                variant.trim_end_matches([',', '{']),
                fields.collect::<String>()
            )
        };
        let arms: String = variants.zip(0..).map(arm).collect();
        modules += &format!(
            "mod s{index} {{\n{source}pub(super) const STEPS: crate::AllSteps = rtrv_steps::all;\n}}\n"
        );
        calls += &format!(
            "compare(s{index}::SPEC.table().unwrap(), s{index}::STEPS, &|event, values| {{ _ = values; Some(match event {{ {arms} _ => return None }}) }}, &samples[{index}]),\n"
        );
    }
    let code =
        format!("{modules}fn compare_all(samples: &[Sample]) -> usize {{ [{calls}].into_iter().sum() }}");
    std::fs::write(std::path::Path::new(&std::env::var_os("OUT_DIR").unwrap()).join("corpus.rs"), code)
        .unwrap();
}
