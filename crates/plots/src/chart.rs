//! The one chart that every figure is made of.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::Error;
use crate::scale::Scale;

// Okabe and Ito's colours, which stay apart under colour blindness. Line styles differ as well.
pub const BLUE: RGBColor = RGBColor(0, 114, 178);
pub const ORANGE: RGBColor = RGBColor(213, 94, 0);
pub const GREEN: RGBColor = RGBColor(0, 158, 115);
pub const INK: RGBColor = RGBColor(40, 40, 40);
const GRID: RGBColor = RGBColor(228, 228, 228);

const WIDTH: u32 = 760;
const LEFT: i32 = 92;
const LEGEND_LINE: i32 = 22;

/// How a series is drawn. A pair is the length of a dash and of the gap after it.
#[derive(Clone, Copy)]
pub enum Mark {
    Solid,
    Dashed(u32, u32),
    /// Dots, with bars where the points have errors.
    Dots,
    /// A dashed line across the chart at each x.
    Upright(u32, u32),
    /// A short tick on the lower edge at each x.
    Ticks,
}

pub struct Series {
    label: String,
    colour: RGBColor,
    mark: Mark,
    points: Vec<(f64, f64)>,
    pub errors: Vec<f64>,
    /// Whether the axes stretch to show it.
    pub sets_range: bool,
}

impl Series {
    pub fn new(label: impl Into<String>, colour: RGBColor, mark: Mark, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { label: label.into(), colour, mark, points: points.into_iter().collect(), errors: Vec::new(), sets_range: true }
    }

    /// Places along the x axis alone.
    pub fn places(label: impl Into<String>, colour: RGBColor, mark: Mark, places: impl IntoIterator<Item = f64>) -> Self {
        Self::new(label, colour, mark, places.into_iter().map(|x| (x, f64::NAN)))
    }

    fn line(&self, area: &Area<'_>, pixels: Vec<(i32, i32)>) -> Result<(), Error> {
        let style = self.colour.stroke_width(2);
        match self.mark {
            Mark::Dashed(dash, gap) | Mark::Upright(dash, gap) if pixels.len() > 1 => area.draw(&plotters::element::DashedPathElement::new(pixels, dash, gap, style))?,
            Mark::Ticks => area.draw(&PathElement::new(pixels, self.colour))?,
            Mark::Solid if pixels.len() > 1 => area.draw(&PathElement::new(pixels, style))?,
            _ => pixels.into_iter().try_for_each(|pixel| area.draw(&Circle::new(pixel, 3, self.colour.filled())))?,
        }
        Ok(())
    }
}

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// An axis's label, and whether it is logarithmic.
pub struct Axis(pub String, pub bool);

pub struct Chart {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
    pub height: u32,
}

fn font(size: u32) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(&INK)
}

/// The charts, one below the other. They stand on white, so a dark page does not hide them.
pub fn svg(charts: &[Chart]) -> Result<String, Error> {
    let mut text = String::new();
    let root = SVGBackend::with_string(&mut text, (WIDTH, charts.iter().map(|chart| chart.height).sum())).into_drawing_area();
    root.fill(&WHITE)?;
    charts.iter().try_fold(0, |top, chart| chart.draw(&root, top).map(|()| top + chart.height))?;
    root.present()?;
    drop(root);
    Ok(text)
}

impl Chart {
    pub fn new(title: impl Into<String>, x: Axis, y: Axis, series: Vec<Series>) -> Self {
        Self { title: title.into(), x, y, series, height: 420 }
    }

    fn scales(&self) -> (Scale, Scale) {
        let ranging = || self.series.iter().filter(|series| series.sets_range);
        let reach = |series: &Series, at: usize, y: f64| [-1.0, 1.0].map(|side| y + side * series.errors.get(at).unwrap_or(&0.0));
        let heights = ranging().flat_map(|series| series.points.iter().enumerate().flat_map(move |(at, point)| reach(series, at, point.1)));
        (Scale::around(self.x.1, ranging().flat_map(|series| &series.points).map(|point| point.0)), Scale::around(self.y.1, heights))
    }

    /// Draws the title and, outside the data, the legend. Returns the height that they took.
    fn heading(&self, root: &Area<'_>, top: i32) -> Result<i32, Error> {
        let beside = Pos::new(HPos::Left, VPos::Center);
        let title: String = if self.title.chars().count() > 72 { self.title.chars().take(70).chain(['…']).collect() } else { self.title.clone() };
        root.draw_text(&title.replace(char::is_control, " "), &font(20).pos(beside), (LEFT, top + 20))?;
        let (mut x, mut y) = (LEFT, top + if title.is_empty() { 12 } else { 46 });
        for series in self.series.iter().filter(|series| !series.label.is_empty()) {
            // No font is at hand to measure, so this errs on the wide side.
            let width = 46 + 7 * series.label.chars().count() as i32;
            if x + width > WIDTH as i32 && x > LEFT {
                (x, y) = (LEFT, y + LEGEND_LINE);
            }
            let sample = match series.mark {
                Mark::Solid | Mark::Dashed(..) => vec![(x, y), (x + 26, y)],
                Mark::Dots => vec![(x + 18, y)],
                Mark::Upright(..) | Mark::Ticks => vec![(x + 20, y - 9), (x + 20, y + 9)],
            };
            series.line(root, sample)?;
            root.draw_text(&series.label, &font(16).pos(beside), (x + 32, y))?;
            x += width;
        }
        Ok(y + 16 - top)
    }

    fn draw(&self, root: &Area<'_>, top: u32) -> Result<(), Error> {
        let ((x, y), heading) = (self.scales(), self.heading(root, top as i32)?);
        let area = root.clone().shrink((0, top), (WIDTH, self.height));
        let mut frame = ChartBuilder::on(&area).margin_top(heading).margin_right(28).x_label_area_size(50).y_label_area_size(LEFT).build_cartesian_2d(x, y)?;
        let mut mesh = frame.configure_mesh();
        mesh.max_light_lines(0).bold_line_style(GRID).axis_style(INK).label_style(font(16)).x_labels(8).y_labels(if self.height < 300 { 4 } else { 7 });
        mesh.x_desc(&self.x.0).y_desc(&self.y.0).draw()?;

        let pixel = |across: f64, up: f64| frame.backend_coord(&(across, up));
        for series in &self.series {
            let shown = |&&(across, up): &&(f64, f64)| x.shows(across) && y.shows(up);
            if let Mark::Upright(..) | Mark::Ticks = series.mark {
                let reach = if let Mark::Ticks = series.mark { 0.04 } else { 1.0 };
                let mut lines: Vec<_> = series.points.iter().filter(|point| x.shows(point.0)).map(|point| vec![pixel(point.0, y.at(0.0)), pixel(point.0, y.at(reach))]).collect();
                lines.dedup();
                lines.into_iter().try_for_each(|line| series.line(root, line))?;
                continue;
            }
            // A line breaks where a value cannot be shown, as at an infinite risk.
            for run in series.points.split(|point| !shown(&point)) {
                let mut pixels: Vec<_> = run.iter().map(|point| pixel(point.0, point.1)).collect();
                pixels.dedup();
                series.line(root, pixels)?;
            }
            for (&(across, up), error) in series.points.iter().zip(&series.errors).filter(|(point, _)| shown(point)) {
                let [(at, low), (_, high)] = [(up - error).max(y.at(0.0)), up + error].map(|end| pixel(across, end));
                root.draw(&PathElement::new([(at - 4, low), (at + 4, low), (at, low), (at, high), (at - 4, high), (at + 4, high)], series.colour))?;
            }
        }
        Ok(())
    }
}
