//! Suggestions and other pieces that messages share.

/// The candidate that `word` most likely misspells.
pub(crate) fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Comparing is quadratic in the length.
    const LONGEST: usize = 48;
    if word.len() > LONGEST {
        return None;
    }
    let (lowercase, tolerance) = (word.to_lowercase(), (word.len() + 1) / 3);
    candidates
        .into_iter()
        .filter(|&candidate| candidate != word && candidate.len().abs_diff(word.len()) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&lowercase, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= tolerance)
        .min()
        .map(|(_, candidate)| candidate)
}

pub(crate) fn did_you_mean(name: &str) -> String {
    format!("did you mean `{name}`?")
}

/// Suggests the closest candidate, or else lists them all if they are few.
pub(crate) fn suggest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    const FEW: usize = 6;
    let mut candidates: Vec<_> = candidates.into_iter().collect();
    if let Some(name) = closest(word, candidates.iter().copied()) {
        return Some(did_you_mean(name));
    }
    candidates.sort_unstable();
    candidates.dedup();
    (1..=FEW).contains(&candidates.len()).then(|| format!("did you mean {}?", quoted_choices(&candidates)))
}

/// "a, b or c".
pub(crate) fn choices(items: &[String]) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [rest @ .., last] => format!("{} or {last}", rest.join(", ")),
    }
}

/// "`a`, `b` or `c`".
pub(crate) fn quoted_choices(items: &[impl AsRef<str>]) -> String {
    choices(&items.iter().map(|item| format!("`{}`", item.as_ref())).collect::<Vec<_>>())
}

/// "1 argument" or "2 arguments".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Source text, on one line and short enough for a message.
pub(crate) fn excerpt(text: &str) -> String {
    const LONGEST: usize = 400;
    let (shown, more) = text.char_indices().nth(LONGEST).map_or((text, ""), |(cut, _)| (&text[..cut], "..."));
    shown.lines().map(str::trim).collect::<Vec<_>>().join(" ") + more
}
