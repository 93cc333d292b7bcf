//! A folder belongs to one campaign, and to one process at a time.

use std::fs;

use rtrv_endurance::campaign::Folder;
use rtrv_endurance::soak::Options;
use tempfile::TempDir;

use crate::support::{PAPER, open};

const MANIFEST: &str = include_str!("samples/manifest-v1.json");

fn fault(manifest: &str, setup: &str) -> Option<String> {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("campaign.json"), manifest).unwrap();
    Folder::open(&open(setup).unwrap(), folder.path(), Options::default())
        .err()
        .map(|fault| fault.to_string())
}

#[test]
fn runs_are_reused_only_by_the_campaign_that_made_them() {
    assert_eq!(fault(MANIFEST, &PAPER.replace("15%", "5%")), None);
    assert!(fault(MANIFEST, &PAPER.replace("800", "900")).unwrap().contains("`factors` changed"));
    assert!(fault(MANIFEST, &PAPER.replace("100h", "99h")).unwrap().contains("`longest_run` changed"));
    assert!(fault(&MANIFEST.replacen(":1,", ":2,", 1), PAPER).unwrap().contains("version 2"));
    assert!(fault("", PAPER).unwrap().contains("not the record of a campaign"));
}

#[test]
fn a_second_process_is_turned_away() {
    let (setup, folder) = (open(PAPER).unwrap(), TempDir::new().unwrap());
    let _first = Folder::open(&setup, folder.path(), Options::default()).unwrap();
    assert_eq!(fs::read_to_string(folder.path().join("campaign.json")).unwrap(), MANIFEST);
    let second = Folder::open(&setup, folder.path(), Options::default());
    assert!(second.err().unwrap().to_string().contains("another campaign is using it"));
}
