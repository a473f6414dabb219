//! Draws the success rates and the paired differences as SVG.

use std::fmt::Write;

use forge_records::values::Id;
use forge_wording::count;

use super::escape;
use crate::report::{
    effects::Effect,
    results::Metric,
    success::Paired,
    wording::{percent, points, share, span},
};
use crate::statistics::Interval;

/// Where a level axis starts and ends.
const LEVEL: [f64; 2] = [24.0, 396.0];

/// Maps a range of values, widened to round numbers, onto a range of coordinates.
struct Axis {
    low: f64,
    step: f64,
    steps: usize,
    coordinates: [f64; 2],
}

impl Axis {
    /// Zero is always shown, so that no difference looks larger than it is.
    fn over(values: impl Iterator<Item = f64>, coordinates: [f64; 2]) -> Self {
        const MOST_STEPS: f64 = 5.0;
        const NARROWEST: f64 = 1e-6;
        let (low, high) = values.fold((0.0, 0.0), |(low, high), value| (value.min(low), value.max(high)));
        let (low, high) = if high - low < NARROWEST { (-1.0, 1.0) } else { (low, high) };
        let least = (high - low) / MOST_STEPS;
        let magnitude = 10_f64.powf(least.log10().floor());
        let step = magnitude * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * magnitude >= least).unwrap_or(10.0);
        let (first, last) = ((low / step).floor(), (high / step).ceil());
        Self { low: first * step, step, steps: (last - first) as usize, coordinates }
    }

    fn at(&self, value: f64) -> f64 {
        let [start, end] = self.coordinates;
        start + (end - start) * (value - self.low) / (self.step * self.steps as f64)
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        (0..=self.steps).map(|index| ((self.low / self.step).round() + index as f64) * self.step)
    }
}

/// The content of an `svg` element. The style sheet gives each class its look.
#[derive(Default)]
struct Drawing(String);

impl Drawing {
    fn line(&mut self, class: &str, [x1, y1]: [f64; 2], [x2, y2]: [f64; 2]) {
        _ = write!(self.0, r#"<line class="{class}" x1="{x1:.1}" y1="{y1:.1}" x2="{x2:.1}" y2="{y2:.1}"/>"#);
    }

    /// `tip` shows under the pointer.
    fn dot(&mut self, class: &str, [x, y]: [f64; 2], radius: f64, tip: &str) {
        let tip = escape(tip);
        _ = write!(
            self.0,
            r#"<circle class="{class}" cx="{x:.1}" cy="{y:.1}" r="{radius}"><title>{tip}</title></circle>"#
        );
    }

    fn label(&mut self, anchor: &str, [x, y]: [f64; 2], text: &str) {
        _ = write!(self.0, r#"<text text-anchor="{anchor}" x="{x:.1}" y="{y:.1}">{}</text>"#, escape(text));
    }

    /// Level lines from `left` to `right`, with their values before them.
    fn grid(&mut self, axis: &Axis, [left, right]: [f64; 2], show: impl Fn(f64) -> String) {
        for tick in axis.ticks() {
            let y = axis.at(tick);
            self.line(if tick == 0.0 { "zero" } else { "rule" }, [left, y], [right, y]);
            self.label("end", [left - 5.0, y], &show(tick));
        }
    }

    /// Upright lines down to `bottom`, with their values in hundredths under them.
    fn level_grid(&mut self, axis: &Axis, bottom: f64, show: fn(f64) -> String) {
        for tick in axis.ticks() {
            let x = axis.at(tick);
            self.line(if tick == 0.0 { "zero" } else { "rule" }, [x, 4.0], [x, bottom]);
            self.label("middle", [x, bottom + 11.0], &show(tick * 100.0));
        }
    }

    /// An estimate on its interval, at height `y`.
    fn estimate(&mut self, axis: &Axis, y: f64, value: f64, interval: Interval, tip: &str) {
        self.line("interval", [axis.at(interval.low), y], [axis.at(interval.high), y]);
        self.dot("mean", [axis.at(value), y], 5.0, tip);
    }

    fn figure(self, height: u32, title: &str, note: &str) -> String {
        let (title, note) = (escape(title), escape(note));
        format!(
            "<figure class=\"card\"><figcaption>{title} <small>{note}</small></figcaption>\
             <svg viewBox=\"0 0 420 {height}\" role=\"img\" aria-label=\"{title}: {note}\">{}</svg></figure>\n",
            self.0
        )
    }
}

pub fn rates(arms: &[Id; 2], paired: &Paired) -> String {
    let (mut drawing, axis) = (Drawing::default(), Axis::over([1.0].into_iter(), LEVEL));
    drawing.level_grid(&axis, 88.0, |tick| format!("{tick:.0}%"));
    for ((name, arm), y) in arms.iter().zip(paired.arms()).zip([32.0, 74.0]) {
        let Some((rate, interval)) = arm.rate.zip(arm.interval) else { continue };
        drawing.label(
            "start",
            [LEVEL[0] + 6.0, y - 16.0],
            &format!("{}: {}, {}", short(name, 24), share(arm), percent(rate)),
        );
        drawing.estimate(&axis, y, rate, interval, &span(interval, percent));
    }
    drawing.figure(108, "Success rate", "The dot is the rate, and the bar its 95% interval")
}

pub fn difference([control, treatment]: &[Id; 2], paired: &Paired) -> String {
    let Some((difference, interval)) = paired.difference.zip(paired.interval) else { return String::new() };
    let (mut drawing, axis) = (Drawing::default(), Axis::over([-1.0, 1.0].into_iter(), LEVEL));
    drawing.level_grid(&axis, 88.0, |tick| if tick == 0.0 { "0".to_owned() } else { format!("{tick:+.0}") });
    drawing.label("start", [LEVEL[0] + 6.0, 16.0], &format!("{} is better", short(control, 12)));
    drawing.label("end", [LEVEL[1] - 6.0, 16.0], &format!("{} is better", short(treatment, 12)));
    drawing.estimate(&axis, 53.0, difference, interval, &span(interval, points));
    let note = format!("{} percentage points (95% interval {})", points(difference), span(interval, points));
    drawing.figure(108, "Difference in success", &note)
}

pub fn legend([_, treatment]: &[Id; 2]) -> String {
    let treatment = escape(treatment);
    format!(
        "<p>On the left of each plot, a line joins one case's means in the two arms. On the right, a dot is that case's \
         difference, and the bar is the mean of the dots with its 95% interval.</p>\n<p class=\"colours\">\
         <span class=\"lower\">● {treatment} used less</span> <span class=\"higher\">● {treatment} used more</span> \
         <span>● the same, or cached tokens, of which more is no cost</span></p>\n"
    )
}

/// `None` for a metric that no pair has.
pub fn effect([control, treatment]: &[Id; 2], metric: Metric, effect: &Effect) -> Option<String> {
    const HEIGHT: [f64; 2] = [196.0, 10.0];
    const CAPTIONS: f64 = 212.0;
    const WITHOUT: f64 = 80.0;
    const WITH: f64 = 180.0;
    const DOTS: [f64; 2] = [286.0, 366.0];
    const MEAN: f64 = 394.0;
    let (mean, cases) = (effect.mean_case_delta?.0, &effect.cases);
    let bounds = effect.interval.into_iter().flat_map(|interval| [interval.low, interval.high]);
    let values = Axis::over(cases.iter().flat_map(|case| [case.without, case.with]), HEIGHT);
    let deltas = Axis::over(cases.iter().map(|case| case.delta).chain(bounds), HEIGHT);

    let mut drawing = Drawing::default();
    drawing.grid(&values, [WITHOUT - 14.0, WITH + 14.0], |tick| abbreviated(metric, tick, Metric::amount));
    drawing.grid(&deltas, [DOTS[0] - 12.0, MEAN + 20.0], |tick| abbreviated(metric, tick, Metric::signed));
    let (control, treatment) = (short(control, 11), short(treatment, 11));
    for (x, caption) in
        [(WITHOUT, &*control), (WITH, &*treatment), (DOTS[0].midpoint(DOTS[1]), "cases"), (MEAN, "mean")]
    {
        drawing.label("middle", [x, CAPTIONS], caption);
    }
    for (index, case) in cases.iter().enumerate() {
        let class = if case.delta == 0.0 || !metric.is_a_cost() {
            "case"
        } else if case.delta < 0.0 {
            "case lower"
        } else {
            "case higher"
        };
        drawing.line(class, [WITHOUT, values.at(case.without)], [WITH, values.at(case.with)]);
        let x = DOTS[0] + (DOTS[1] - DOTS[0]) * (index as f64 + 0.5) / cases.len() as f64;
        let tip = format!("{}: from {} to {}", case.id, metric.amount(case.without), metric.amount(case.with));
        drawing.dot(class, [x, deltas.at(case.delta)], 2.5, &tip);
    }
    if let Some(interval) = effect.interval {
        drawing.line("interval", [MEAN, deltas.at(interval.low)], [MEAN, deltas.at(interval.high)]);
    }
    drawing.line("level", [MEAN - 8.0, deltas.at(mean)], [MEAN + 8.0, deltas.at(mean)]);
    let interval = match effect.interval {
        Some(interval) => format!("95% interval {}", span(interval, |bound| metric.signed(bound))),
        None => "too few for an interval".to_owned(),
    };
    let note = format!("{}, over {} ({interval})", effect.size(metric), count(cases.len(), "case"));
    Some(drawing.figure(222, &metric.title(), &note))
}

/// Large counts are given in thousands, millions and so on.
fn abbreviated(metric: Metric, value: f64, show: fn(Metric, f64) -> String) -> String {
    let unit = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")].into_iter().find(|(size, _)| value.abs() >= *size);
    match unit {
        Some((size, name)) if metric != Metric::LatencyMs => show(metric, value / size) + name,
        _ => show(metric, value),
    }
}

/// The name of an arm, which is ASCII, in no more than so many characters.
fn short(name: &str, longest: usize) -> String {
    if name.len() <= longest { name.to_owned() } else { format!("{}…", &name[..longest - 1]) }
}
