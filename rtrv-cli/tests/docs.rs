//! The examples in README.md and docs/, by the words after a block's opening fence.
//!
//! | Words | The block |
//! |---|---|
//! | `rtrv` | compiles without a warning |
//! | `rtrv warns=WORD` | compiles, with WORD in a warning's headline |
//! | `rtrv fails=WORD` | is refused, with WORD in an error's headline |
//! | `file=NAME`, after any language | is saved for the page's later blocks |
//! | `console checked` | holds `$ rtrv` commands, each followed by its stderr and stdout |

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rtrv_compiler::{Compiler, Diagnostics};
use tempfile::TempDir;

struct Block<'a> {
    words: Vec<&'a str>,
    text: String,
}

impl Block<'_> {
    fn option(&self, name: &str) -> Option<&str> {
        self.words.iter().find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
    }
}

fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let entries = [root.join("docs"), root].into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let paths = entries.map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

fn blocks(page: &str) -> Vec<Block<'_>> {
    let (mut lines, mut blocks) = (page.lines(), Vec::new());
    while let Some(fence) = lines.find_map(|line| line.trim_start().strip_prefix("```")) {
        let text = lines.by_ref().take_while(|line| line.trim() != "```").flat_map(|line| [line, "\n"]);
        blocks.push(Block { words: fence.split_whitespace().collect(), text: text.collect() });
    }
    blocks
}

fn check_spec(block: &Block<'_>, folder: &Path, page: &Path) {
    let path = folder.join("block.rtrv");
    fs::write(&path, &block.text).unwrap();
    let result = Compiler::new().compile_file(path);
    let says = |found: &Diagnostics, word| found.iter().any(|each| each.message.contains(word));
    let as_marked = match (&result, block.option("warns"), block.option("fails")) {
        (Ok(compiled), None, None) => compiled.warnings().is_empty(),
        (Ok(compiled), Some(word), None) => says(compiled.warnings(), word),
        (Err(errors), None, Some(word)) => says(errors, word),
        _ => false,
    };
    let found = result.as_ref().map_or_else(|errors| errors, |compiled| compiled.warnings());
    assert!(as_marked, "{}: {:?}\n{}\n{found}", page.display(), block.words, block.text);
}

fn check_console(block: &Block<'_>, folder: &Path, page: &Path) {
    let mut transcript = String::new();
    for arguments in block.text.lines().filter_map(|line| line.strip_prefix("$ rtrv ")) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rtrv"));
        let output = command.args(arguments.split_whitespace()).current_dir(folder).output().unwrap();
        let printed = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
        transcript += &format!("$ rtrv {arguments}\n{printed}");
    }
    assert!(transcript == block.text, "{} should show\n{transcript}", page.display());
}

#[test]
fn examples_do_what_the_docs_say() {
    let (mut specs, mut consoles) = (0, 0);
    for page in pages() {
        let folder = TempDir::new().unwrap();
        for block in blocks(&fs::read_to_string(&page).unwrap()) {
            if let Some(name) = block.option("file") {
                fs::write(folder.path().join(name), &block.text).unwrap();
            }
            match block.words[..] {
                ["rtrv", ..] => {
                    check_spec(&block, folder.path(), &page);
                    specs += 1;
                }
                ["console", "checked"] => {
                    check_console(&block, folder.path(), &page);
                    consoles += 1;
                }
                _ => {}
            }
        }
    }
    assert!(specs > 0 && consoles > 0, "no examples were found");
}
