//! A checksum that tells one spec from another, whatever its comments, its spacing and the compiler's release.

use crate::diagnostics::source::{File, Sources};

/// Covers the user's files but for their tests, and overrides. Recordings store it, so its definition must never change.
pub(crate) fn of(sources: &Sources, overrides: &[(String, String)]) -> u32 {
    let mut essence = String::new();
    sources
        .files()
        .filter(|file| file.name != crate::front::STD_NAME)
        .flat_map(File::built)
        .for_each(|text| strip(text, &mut essence));
    for (name, value) in overrides {
        strip(&format!(";{name}={value}"), &mut essence);
    }
    rtrv_core::internal::format::checksum(essence.as_bytes())
}

/// The same for an imported model with the options that it was read under. Only its spacing is dropped.
pub(crate) fn of_model(sources: &Sources, overrides: &[(String, String)], options: &str) -> u32 {
    let texts = sources.files().map(|file| file.text.clone());
    let settings = overrides.iter().map(|(name, value)| format!(";{name}={value}"));
    let mut essence: String = texts.chain(settings).chain([format!(";{options}")]).collect();
    essence.retain(|own| !own.is_whitespace());
    rtrv_core::internal::format::checksum(essence.as_bytes())
}

fn strip(mut text: &str, essence: &mut String) {
    let mut quoted = false;
    while let Some(first) = text.chars().next() {
        let skip_past = |end: &str| text[2..].split_once(end).map_or("", |(_, rest)| rest);
        text = match first {
            '/' if !quoted && text.starts_with("//") => skip_past("\n"),
            '/' if !quoted && text.starts_with("/*") => skip_past("*/"),
            '\\' if quoted && text[1..].starts_with(['"', '\\']) => {
                essence.push_str(&text[..2]);
                &text[2..]
            }
            _ => {
                quoted ^= first == '"';
                essence.extend((quoted || !(first.is_whitespace() || first == '\u{feff}')).then_some(first));
                &text[first.len_utf8()..]
            }
        };
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_comments_and_spacing_are_dropped() {
        let mut essence = String::new();
        super::strip("on a /* x */ fail \"b // \\\" c\" ; // d\r\n\te", &mut essence);
        assert_eq!(essence, "onafail\"b // \\\" c\";e");
    }
}
