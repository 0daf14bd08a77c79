//! Collects figures, and shows them as Markdown tables and a chart.

use std::{
    cell::RefCell,
    fmt::{self, Write},
    time::Duration,
};

/// A measured value, and how it is shown.
#[derive(Clone)]
pub(crate) struct Figure {
    pub(crate) value: f64,
    shown: String,
}

/// Three significant digits, with thousands apart.
pub(crate) fn rounded(value: f64) -> String {
    let magnitude = value.abs().max(1e-9).log10().floor() as i32;
    if magnitude < 3 {
        return format!("{value:.*}", (2 - magnitude).min(4) as usize);
    }
    let step = 10_f64.powi(magnitude - 2);
    grouped(((value / step).round() * step) as usize)
}

/// A count with thousands apart.
pub(crate) fn grouped(count: usize) -> String {
    if count < 1000 {
        count.to_string()
    } else {
        format!("{},{:03}", grouped(count / 1000), count % 1000)
    }
}

impl Figure {
    pub(crate) fn new(value: f64, shown: impl fmt::Display) -> Self {
        Self { value, shown: shown.to_string() }
    }

    pub(crate) fn rate(per_second: f64) -> Self {
        Self::new(per_second, format_args!("{}/s", rounded(per_second)))
    }

    pub(crate) fn time(time: Duration) -> Self {
        Self::scaled(time.as_secs_f64(), [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")])
    }

    pub(crate) fn bytes(bytes: f64) -> Self {
        Self::scaled(bytes, [(1e6, "MB"), (1e3, "KB"), (1.0, "B")])
    }

    fn scaled(value: f64, units: [(f64, &str); 3]) -> Self {
        let (scale, unit) =
            units.into_iter().find(|(scale, _)| value >= *scale).unwrap_or(units[2]);
        Self::new(value, format_args!("{} {unit}", rounded(value / scale)))
    }

    pub(crate) fn with(self, detail: impl fmt::Display) -> Self {
        Self::new(self.value, format_args!("{} ({detail})", self.shown))
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

/// The bound on our figure divided by the baseline's.
#[derive(Clone, Copy)]
pub(crate) enum Goal {
    AtLeast(f64),
    AtMost(f64),
}

struct Comparison {
    work: String,
    row: String,
    /// 1 when the goal is just met, and larger when better.
    margin: f64,
}

/// Every figure of a run. Each is also printed to stderr as it comes.
#[derive(Default)]
pub(crate) struct Report {
    comparisons: RefCell<Vec<Comparison>>,
    notes: RefCell<Vec<String>>,
    other_tables: RefCell<String>,
}

impl Report {
    /// Records our figure for `work` beside that of the baseline called `name`.
    pub(crate) fn compare(
        &self,
        work: &str,
        ours: &Figure,
        name: &str,
        baseline: &Figure,
        goal: Goal,
    ) {
        let ratio = ours.value / baseline.value;
        let (goal, margin) = match goal {
            Goal::AtLeast(bound) => (format!("≥ {bound}"), ratio / bound),
            Goal::AtMost(bound) => (format!("≤ {bound}"), bound / ratio),
        };
        let verdict = if margin >= 1.0 { "met" } else { "**missed**" };
        let ratio = rounded(ratio);
        let row = format!("| {work} | {ours} | {name}: {baseline} | {ratio} | {goal}, {verdict} |");
        eprintln!("{row}");
        self.comparisons.borrow_mut().push(Comparison { work: work.into(), row, margin });
    }

    /// Records a figure that has no baseline.
    pub(crate) fn note(&self, work: &str, figure: impl fmt::Display) {
        let row = format!("| {work} | {figure} |");
        eprintln!("{row}");
        self.notes.borrow_mut().push(row);
    }

    /// Records a table of the same operations on two inputs.
    pub(crate) fn side_by_side(
        &self,
        [a, b]: [&str; 2],
        rows: impl Iterator<Item = (String, [Figure; 2])>,
    ) {
        let mut table = format!("\n| Operation | {a} | {b} |\n| --- | --- | --- |\n");
        for (name, [a, b]) in rows {
            let _ = writeln!(table, "| {name} | {a} | {b} |");
        }
        eprint!("{table}");
        *self.other_tables.borrow_mut() += &table;
    }

    pub(crate) fn tables(&self) -> String {
        let mut tables = String::new();
        tables +=
            "| Work | Commonplace | Baseline | Ratio | Target |\n| --- | --- | --- | --- | --- |\n";
        for comparison in self.comparisons.borrow().iter() {
            let _ = writeln!(tables, "{}", comparison.row);
        }
        tables
            + "\n| Work | Commonplace |\n| --- | --- |\n"
            + &self.notes.borrow().join("\n")
            + "\n"
            + &self.other_tables.borrow()
    }

    /// One bar for each comparison: how far it is from its target, on a logarithmic scale.
    pub(crate) fn chart(&self) -> String {
        const TARGET_X: f64 = 560.0;
        const PER_DOUBLING: f64 = 60.0;
        let comparisons = self.comparisons.borrow();
        let height = comparisons.len() * 22 + 50;
        let mut svg = format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 {height}" font-family="sans-serif" font-size="13">
<rect width="900" height="{height}" fill="#fff"/>
<text x="{TARGET_X}" y="20" text-anchor="middle" font-weight="bold">missed ← target → met, by this factor</text>
<path d="M{TARGET_X} 28V{height}" stroke="#444"/>
"##
        );
        for (index, Comparison { work, margin, .. }) in comparisons.iter().enumerate() {
            let y = index * 22 + 38;
            let length = margin.log2().clamp(-2.0, 4.5) * PER_DOUBLING;
            let (x, width) = (TARGET_X + length.min(0.0), length.abs().max(1.0));
            let colour = if *margin >= 1.0 { "#2a7f62" } else { "#c8553d" };
            let (label_x, label_y) = (TARGET_X + length.max(0.0) + 6.0, y + 12);
            let work = work.replace('&', "&amp;").replace('<', "&lt;").replace('`', "");
            let _ = writeln!(
                svg,
                r#"<text x="430" y="{label_y}" text-anchor="end">{work}</text><rect x="{x:.0}" y="{y}" width="{width:.0}" height="15" fill="{colour}"/><text x="{label_x:.0}" y="{label_y}">{}×</text>"#,
                rounded(*margin)
            );
        }
        svg + "</svg>\n"
    }
}
