//! The man pages and completions.

use crate::support::Folder;

#[test]
fn each_command_has_a_man_page() {
    let folder = Folder::new();
    folder.run("man share/man1").exits(0);
    let page = |name| String::from_utf8(folder.read(&format!("share/man1/{name}.1"))).unwrap();
    assert!(page("rtrv").contains("rtrv\\-check(1)"));
    assert!(page("rtrv-compile").contains("\\-\\-depfile"));
    assert!(!folder.path("share/man1/rtrv-man.1").exists());
    folder.run("man spec.rtrv").refuses(&["cannot write spec.rtrv"]);
}

#[test]
fn completions_offer_the_flags_and_no_hidden_command() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Folder::new().run(&format!("completions {shell}")).exits(0).stdout;
        assert!(script.contains("depfile") && !script.contains("completions"), "{shell}");
    }
}
