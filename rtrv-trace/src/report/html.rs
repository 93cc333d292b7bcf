//! The page: a fixed frame, style and script, and the runs as JSON.
//!
//! Users' text is only ever in the JSON, and the script only ever puts it in text nodes.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::Report;

const BODY: &str = include_str!("page/body.html");
const STYLE: &str = include_str!("page/style.css");
const SCRIPT: &str = concat!(
    include_str!("page/text.js"),
    include_str!("page/timeline.js"),
    include_str!("page/plots.js"),
    include_str!("page/overview.js"),
    include_str!("page/controls.js"),
    include_str!("page/findings.js"),
    include_str!("page/evidence.js"),
    include_str!("page/page.js"),
);

/// What lets `source`, and nothing else, past the page's policy. Browsers hash it with its line ends as LF.
fn permit(source: &str) -> String {
    format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(source.replace("\r\n", "\n"))))
}

impl Report<'_> {
    /// Writes one web page that needs no other file.
    pub fn write_html(&self, mut output: impl Write) -> io::Result<()> {
        let (script, style) = (permit(SCRIPT), permit(STYLE));
        // In JSON a `<` can only be inside a string, and without one nothing can end the element.
        let data = self.data().to_string().replace('<', "\\u003c");
        write!(
            output,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; script-src {script}; \
             style-src {style}; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>rtrv report</title>\n<style>{STYLE}</style>\n</head>\n<body>\n{BODY}\
             <script type=\"application/json\" id=\"data\">{data}</script>\n\
             <script type=\"module\">{SCRIPT}</script>\n</body>\n</html>\n"
        )
    }

    /// The first run, with the others and with what is true of all.
    fn data(&self) -> Value {
        let mut pages = self.runs.iter().map(|run| run.page.clone());
        let mut data = pages.next().unwrap_or_default();
        data["others"] = pages.collect();
        data["about"] = self.overview();
        data
    }
}
