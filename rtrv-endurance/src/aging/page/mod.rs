//! The findings as one web page, with no script and no other file.

mod plot;

use rtrv_chart::escape;

use self::plot::Plot;
use super::recording::points;
use super::{Analysis, Finding, Unit};

const STYLE: &str = include_str!("style.css");
const LEGEND: &str = "Blue marks are samples, and grey ones the start-up that was cut. The orange line is Sen's fit, \
    dashed where it is a forecast, and the band is the forecast's range. Red is the limit.";

fn paragraphs<'a>(class: &str, lines: impl IntoIterator<Item = &'a String>) -> String {
    lines.into_iter().map(|line| format!("<p class='{class}'>{}</p>\n", escape(line))).collect()
}

fn section(heading: &str, is_bad: bool, text: String, plots: String) -> String {
    let class = if is_bad { "bad" } else { "" };
    format!(
        "<section>\n<h2 class='{class}'>{}</h2>\n{text}<div class='plots'>\n{plots}</div>\n</section>\n",
        escape(heading)
    )
}

/// The run alone, and beside it the forecast, on whose scale the run may be too small to read.
fn plots(name: &str, plot: Plot<'_>) -> String {
    let Some(forecast) = plot.forecast else { return plot.svg(name) };
    let run = Plot { forecast: None, first_miss: None, line: Some(forecast.line), ..plot };
    run.svg(name) + &plot.svg(&format!("Forecast of {name}"))
}

fn finding(finding: &Finding<'_>) -> String {
    let (series, points) = (finding.series, points(&finding.series.samples));
    let plot = Plot {
        points: &points,
        start: finding.start,
        unit: series.unit,
        line: finding.real_trend().map(|sen| sen.line),
        forecast: finding.forecast,
        first_miss: series.first_miss,
    };
    let text = paragraphs("", &finding.outlook())
        + &paragraphs("quiet", finding.evidence().iter().chain(&finding.notes));
    let plots = plots(&series.name, plot);
    section(&format!("{}: {}", series.name, finding.message()), finding.is_aging(), text, plots)
}

impl Analysis<'_> {
    fn memory_section(&self) -> Option<String> {
        let (lines, forecast) = (self.memory_outlook()?, self.exhaustion.as_ref()?.forecast);
        let points = points(&self.recording.free);
        let start =
            forecast.map_or(0, |forecast| points.partition_point(|point| point.t < forecast.line.through.t));
        let line = forecast.map(|forecast| forecast.line);
        let plot = Plot { points: &points, start, unit: Unit::Bytes, line, forecast, first_miss: None };
        let heading = format!("Free memory: {}", lines[0]);
        Some(section(&heading, forecast.is_some(), paragraphs("quiet", &lines[1..]), plot.svg("Free memory")))
    }

    /// The page. `source` says what was analysed.
    pub fn html(&self, source: &str) -> String {
        let sections: String = self.findings.iter().map(finding).chain(self.memory_section()).collect();
        let class = if self.is_aging() { "bad" } else { "good" };
        format!(
            "<!DOCTYPE html>\n<html lang='en'>\n<head>\n<meta charset='utf-8'/>\n\
             <meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src 'unsafe-inline'\"/>\n\
             <meta name='viewport' content='width=device-width, initial-scale=1'/>\n\
             <title>rtrv aging: {source}</title>\n<style>\n{STYLE}</style>\n</head>\n<body>\n\
             <h1 class='{class}'>{}</h1>\n<p>{source}</p>\n{}<p class='quiet'>{LEGEND}</p>\n{sections}</body>\n</html>\n",
            escape(&self.summary()),
            paragraphs("quiet", &self.recording.notes),
            source = escape(source),
        )
    }
}
