//! The figures as JSON lines, a table and a chart.

use std::fmt::Write;

pub struct Figure {
    pub scenario: String,
    pub subject: &'static str,
    pub unit: String,
    pub rounds: Vec<f64>,
}

impl Figure {
    fn value(&self) -> f64 {
        crate::median(self.rounds.iter().copied())
    }
}

pub fn print_json(figures: &[Figure]) {
    for figure @ Figure { scenario, subject, .. } in figures {
        println!(
            r#"{{"scenario": "{scenario}", "subject": "{subject}", "value": {:.3}}}"#,
            figure.value()
        );
    }
}

/// Each of our figures, with the peers' for the same scenario.
fn rows(figures: &[Figure]) -> impl Iterator<Item = (&Figure, impl Iterator<Item = &Figure>)> {
    figures.iter().filter(|figure| figure.subject == "ours").map(|ours| {
        (
            ours,
            figures
                .iter()
                .filter(move |peer| peer.scenario == ours.scenario && peer.subject != "ours"),
        )
    })
}

pub fn print_table(figures: &[Figure]) {
    println!("{:<28}{:>10}  {:<16}peers (times ours)", "scenario", "ours", "unit");
    for (ours, peers) in rows(figures) {
        let peers = peers.map(|peer| {
            format!("{} {:.2} ({:.2})", peer.subject, peer.value(), peer.value() / ours.value())
        });
        println!(
            "{:<28}{:>10.2}  {:<16}{}",
            ours.scenario,
            ours.value(),
            ours.unit,
            peers.collect::<Vec<_>>().join(", ")
        );
    }
}

/// A bar for each scenario: Bevy's figure over ours, on a logarithmic scale.
pub fn chart(figures: &[Figure]) -> String {
    let bars = rows(figures).filter_map(|(ours, mut peers)| {
        Some((&ours.scenario, peers.find(|peer| peer.subject == "bevy")?.value() / ours.value()))
    });
    let bars: Vec<_> = bars.collect();
    let (height, x) = (60 + 20 * bars.len(), |ratio: f64| 230.0 + 170.0 * ratio.log10());
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{height}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="#fff"/>
<text x="10" y="18" font-weight="bold">Bevy 0.19.1's figure over ours (longer is better)</text>
"##
    );
    for tick in [1.0, 10.0, 100.0] {
        let (x, bottom) = (x(tick), height - 24);
        writeln!(svg, r##"<path d="M{x} 28V{bottom}" stroke="#bbb"/><text x="{x}" y="{}" text-anchor="middle">{tick}×</text>"##, bottom + 16).unwrap();
    }
    for (row, (scenario, ratio)) in bars.into_iter().enumerate() {
        let (y, left, right) = (32 + 20 * row, x(ratio.min(1.0)), x(ratio.max(1.0)));
        writeln!(
            svg,
            r##"<rect x="{left:.0}" y="{y}" width="{:.0}" height="14" fill="#2f6f9f"/>"##,
            right - left
        )
        .unwrap();
        writeln!(
            svg,
            r#"<text x="10" y="{0}">{scenario}</text><text x="{1:.0}" y="{0}">{ratio:.1}×</text>"#,
            y + 11,
            right + 4.0
        )
        .unwrap();
    }
    svg + "</svg>\n"
}
