//! Draws the success rates and the paired differences as SVG.

use std::fmt::Write;

use super::escape;
use crate::report::{
    effects::{Effect, Success},
    results::Metric,
    wording::{counted, number, percent, signed, span},
};

pub const LEGEND: &str = "On the left of each plot, a line joins one case's means in the two arms. On the right, a dot is \
                          that case's delta; the bar is the mean of the dots with its 95% interval.";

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
        const NARROWEST: f64 = 1e-3;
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
    fn grid(&mut self, axis: &Axis, [left, right]: [f64; 2], show: fn(f64) -> String) {
        for tick in axis.ticks() {
            let y = axis.at(tick);
            self.line(if tick == 0.0 { "zero" } else { "rule" }, [left, y], [right, y]);
            self.label("end", [left - 5.0, y], &abbreviated(tick, show));
        }
    }

    fn figure(self, height: u32, title: &str, note: &str) -> String {
        format!(
            "<figure class=\"card\"><figcaption>{title} <small>{note}</small></figcaption>\
             <svg viewBox=\"0 0 420 {height}\" role=\"img\" aria-label=\"{title}: {note}\">{}</svg></figure>\n",
            self.0
        )
    }
}

pub fn success(success: &Success) -> String {
    let (mut drawing, axis) = (Drawing::default(), Axis::over([1.0].into_iter(), [90.0, 400.0]));
    for tick in axis.ticks() {
        drawing.line("rule", [axis.at(tick), 4.0], [axis.at(tick), 60.0]);
        drawing.label("middle", [axis.at(tick), 71.0], &format!("{:.0}%", tick * 100.0));
    }
    for ((name, arm), y) in success.arms().into_iter().zip([18.0, 46.0]) {
        drawing.label("end", [80.0, y], name);
        if let Some((rate, interval)) = arm.rate.zip(arm.interval) {
            drawing.line("interval", [axis.at(interval.low), y], [axis.at(interval.high), y]);
            drawing.dot("mean", [axis.at(rate), y], 4.5, &format!("{} ({})", percent(rate), span(interval, percent)));
        }
    }
    drawing.figure(80, "Success rate", "with its 95% Wilson interval")
}

/// `None` for a metric that no pair has.
pub fn effect(metric: Metric, effect: &Effect) -> Option<String> {
    const HEIGHT: [f64; 2] = [196.0, 10.0];
    const CAPTIONS: f64 = 212.0;
    const WITHOUT: f64 = 70.0;
    const WITH: f64 = 190.0;
    const DOTS: [f64; 2] = [282.0, 366.0];
    const MEAN: f64 = 394.0;
    let (mean, cases) = (effect.mean_case_delta?.0, &effect.cases);
    let bounds = effect.interval.into_iter().flat_map(|interval| [interval.low, interval.high]);
    let values = Axis::over(cases.iter().flat_map(|case| [case.without, case.with]), HEIGHT);
    let deltas = Axis::over(cases.iter().map(|case| case.delta).chain(bounds), HEIGHT);

    let mut drawing = Drawing::default();
    drawing.grid(&values, [WITHOUT - 22.0, WITH + 18.0], number);
    drawing.grid(&deltas, [DOTS[0] - 12.0, MEAN + 20.0], signed);
    for (x, caption) in
        [(WITHOUT, "without"), (WITH, "with maps"), (DOTS[0].midpoint(DOTS[1]), "delta"), (MEAN, "mean")]
    {
        drawing.label("middle", [x, CAPTIONS], caption);
    }
    for (index, case) in cases.iter().enumerate() {
        let class = if case.delta == 0.0 {
            "case"
        } else if case.delta < 0.0 {
            "case lower"
        } else {
            "case higher"
        };
        drawing.line(class, [WITHOUT, values.at(case.without)], [WITH, values.at(case.with)]);
        let x = DOTS[0] + (DOTS[1] - DOTS[0]) * (index as f64 + 0.5) / cases.len() as f64;
        let tip = format!("{}: {} without, {} with", case.id, number(case.without), number(case.with));
        drawing.dot(class, [x, deltas.at(case.delta)], 2.5, &tip);
    }
    if let Some(interval) = effect.interval {
        drawing.line("interval", [MEAN, deltas.at(interval.low)], [MEAN, deltas.at(interval.high)]);
    }
    drawing.line("level", [MEAN - 8.0, deltas.at(mean)], [MEAN + 8.0, deltas.at(mean)]);
    let interval = effect.interval.map_or("too few for an interval".to_owned(), |it| span(it, signed));
    let note = format!("{} over {} ({interval})", signed(mean), counted(cases.len(), "case"));
    Some(drawing.figure(222, &metric.title(), &note))
}

fn abbreviated(value: f64, show: fn(f64) -> String) -> String {
    let unit = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")].into_iter().find(|(size, _)| value.abs() >= *size);
    unit.map_or_else(|| show(value), |(size, name)| show(value / size) + name)
}
