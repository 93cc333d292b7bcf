//! What other projects' readers make of random recordings. `.ci/peers` writes those.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::{drain, open, reading, with_dbc};

#[derive(Deserialize)]
struct Case {
    trace: String,
    dbc: Option<String>,
    definitions: Option<String>,
    fields: BTreeMap<String, Vec<(String, String)>>,
    events: Vec<(u64, String, Vec<Option<String>>)>,
    slack_ns: u64,
}

fn compare(case: &Case, folder: &Path) {
    let declared = case.fields.iter().map(|(event, fields)| {
        format!(
            "{event}({})",
            fields.iter().map(|(name, of)| format!("{name}: {of}")).collect::<Vec<_>>().join(", ")
        )
    });
    let mut options = reading(&declared.collect::<Vec<_>>().join(";"));
    if let Some(dbc) = &case.dbc {
        options = with_dbc(options, &fs::read_to_string(folder.join(dbc)).unwrap());
    }
    case.definitions.iter().for_each(|name| options.definitions.add_folder(&folder.join(name)).unwrap());
    let (items, notes) = drain(open(&folder.join(&case.trace), &options)).expect(&case.trace);
    assert_eq!((items.len(), notes.as_str()), (case.events.len(), ""), "{}", case.trace);
    for (item, (time, name, values)) in items.iter().zip(&case.events) {
        let words: Vec<_> = item.split(' ').filter(|word| !word.starts_with('#')).collect();
        let is_alike = |(own, other): (&&str, &Option<String>)| match other.as_deref().unwrap_or("-") {
            other if other == *own => true,
            other => {
                own.parse::<f64>().ok().zip(other.parse::<f64>().ok()).is_some_and(|(own, other_number)| {
                    // cantools scales in floats, and rtrv in decimals.
                    let is_near =
                        case.dbc.is_some() && (own - other_number).abs() <= 1e-13 * own.abs().max(256.0);
                    own == other_number && other.contains(['.', 'e', 'n'])
                        || is_near
                        || own.is_nan() && other_number.is_nan()
                })
            }
        };
        let is_in_time = words[0].parse::<u64>().unwrap().abs_diff(*time) <= case.slack_ns;
        let has_values = words.len() == 2 + values.len() && words[2..].iter().zip(values).all(is_alike);
        assert!(
            is_in_time && words[1] == name && has_values,
            "{}: {item}\nexpected {time} {name} {values:?}",
            case.trace
        );
    }
}

#[test]
#[ignore = "it needs the files that .ci/peers writes"]
fn every_time_and_value_is_what_the_peer_reads() {
    let folder = PathBuf::from(std::env::var_os("RTRV_PEER_CASES").unwrap());
    let paths = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let cases: Vec<_> = paths.filter(|path| path.extension().is_some_and(|end| end == "json")).collect();
    assert!(cases.len() >= 48);
    cases
        .iter()
        .for_each(|path| compare(&serde_json::from_slice(&fs::read(path).unwrap()).unwrap(), &folder));
}
