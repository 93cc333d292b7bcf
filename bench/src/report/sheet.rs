//! A table, in aligned text and as CSV records.

pub(super) enum Cell {
    Text(String),
    /// A figure, and the decimals that people see.
    Number(f64, usize),
}

impl Cell {
    /// A figure with three significant digits or more.
    pub(super) fn figure(value: f64) -> Self {
        Self::Number(value, usize::from(value.abs() < 100.0) + usize::from(value.abs() < 10.0))
    }

    pub(super) fn whole(value: f64) -> Self {
        Self::Number(value, 0)
    }

    fn text(&self, least_decimals: usize, missing: &str) -> String {
        match *self {
            Self::Text(ref text) => text.clone(),
            Self::Number(value, _) if !value.is_finite() => missing.into(),
            Self::Number(value, 0) if value.fract() == 0.0 => format!("{value:.0}"),
            Self::Number(value, decimals) => format!("{value:.*}", decimals.max(least_decimals)),
        }
    }
}

pub(super) struct Sheet {
    /// Names it in CSV.
    name: &'static str,
    title: String,
    /// The first is that of the rows' labels.
    columns: Vec<&'static str>,
    rows: Vec<(String, Vec<Cell>)>,
    remarks: Vec<String>,
}

impl Sheet {
    pub(super) fn new(name: &'static str, title: impl Into<String>, columns: &[&'static str]) -> Self {
        Self { name, title: title.into(), columns: columns.into(), rows: Vec::new(), remarks: Vec::new() }
    }

    pub(super) fn row(mut self, label: impl Into<String>, cells: impl IntoIterator<Item = Cell>) -> Self {
        self.rows.push((label.into(), cells.into_iter().collect()));
        self
    }

    pub(super) fn remark(mut self, remark: impl Into<String>) -> Self {
        self.remarks.push(remark.into());
        self
    }

    pub(super) fn lines(&self) -> Vec<String> {
        let header = self.columns.iter().map(|&column| column.to_owned()).collect();
        let texts = |(label, cells): &(String, Vec<Cell>)| {
            [label.clone()].into_iter().chain(cells.iter().map(|cell| cell.text(0, "-"))).collect()
        };
        let grid: Vec<Vec<String>> = [header].into_iter().chain(self.rows.iter().map(texts)).collect();
        let width =
            |column: usize| grid.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max();
        let pad = |(column, text): (usize, &String)| match (column, width(column).unwrap_or(0)) {
            (0, width) => format!("  {text:<width$}"),
            (_, width) => format!("  {text:>width$}"),
        };
        let rows = grid.iter().map(|row| row.iter().enumerate().map(pad).collect());
        let remarks = self.remarks.iter().map(|remark| format!("  {remark}"));
        [self.title.clone()].into_iter().chain(rows).chain(remarks).collect()
    }

    /// One record for each cell.
    pub(super) fn records(&self) -> impl Iterator<Item = String> {
        self.rows.iter().flat_map(move |(label, cells)| {
            let cells = self.columns.iter().skip(1).zip(cells);
            cells.map(move |(column, cell)| record([self.name, label, column, &cell.text(4, "")]))
        })
    }
}

/// A line of CSV, in which no text becomes a spreadsheet's formula.
pub(super) fn record(fields: [&str; 4]) -> String {
    let field = |text: &str| {
        let is_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err();
        let text = if is_formula { format!("'{text}") } else { text.into() };
        if text.contains([',', '"', '\n', '\r']) {
            format!("\"{}\"", text.replace('"', "\"\""))
        } else {
            text
        }
    };
    fields.map(field).join(",") + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_figure_is_blank_and_text_stays_text() {
        let sheet =
            Sheet::new("t", "Title", &["", "a", "bb"]).row("=x,\"", [-1.234, f64::NAN].map(Cell::figure));
        assert_eq!(sheet.lines(), ["Title", "            a  bb", "  =x,\"  -1.23   -"]);
        assert_eq!(sheet.records().collect::<String>(), "t,\"'=x,\"\"\",a,-1.2340\nt,\"'=x,\"\"\",bb,\n");
    }
}
