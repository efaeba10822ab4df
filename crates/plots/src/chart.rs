//! The layout that every figure shares: a heading, panels over one logarithmic axis, and a legend.

use eigenflow::text::number;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::Error;
use crate::axis::{Axis, Scale};
use crate::series::{BLUE, Canvas, GREY, INK, ORANGE, PIXEL, Series};

pub(crate) const WIDTH: u16 = 720;
/// A narrower figure has slim margins, lower panels, and one column in its legend.
const NARROW: i32 = 600;
/// The headings need this much.
const LEAST_WIDTH: u16 = 300;
const HEADING: i32 = 58;
const BETWEEN_PANELS: i32 = 14;
const X_LABELS: i32 = 50;
const LEGEND_ROW: i32 = 21;

const GRID: RGBColor = RGBColor(0xE4, 0xE7, 0xEB);
/// What each colour becomes for a reader who prefers dark pages. A figure paints its own
/// background, so it is legible even where the page around it does not follow that preference.
const DARK: [(RGBColor, &str); 6] = [
    (WHITE, "#161B22"),
    (GRID, "#2D333B"),
    (GREY, "#A0A8B2"),
    (INK, "#E6EDF3"),
    (BLUE, "#56B4E9"),
    (ORANGE, "#E69F00"),
];

pub(crate) struct Panel {
    pub label: &'static str,
    pub scale: Scale,
    pub height: i32,
    pub series: Vec<Series>,
    /// Values that the upright axis holds even if no series does.
    pub reach: Vec<f64>,
}

impl Panel {
    pub fn new(label: &'static str, scale: Scale, series: Vec<Series>) -> Self {
        Self { label, scale, height: 280, series, reach: Vec::new() }
    }

    pub fn strip(label: &'static str, scale: Scale, series: Vec<Series>) -> Self {
        Self { height: 110, ..Self::new(label, scale, series) }
    }

    fn points(&self) -> impl Iterator<Item = (f64, f64)> {
        self.series.iter().flat_map(|series| series.points.iter().copied())
    }
}

pub(crate) struct Chart {
    pub title: String,
    pub subtitle: String,
    pub x_label: &'static str,
    pub panels: Vec<Panel>,
}

/// Where things stand across a figure, in pixels from its left edge.
struct Layout {
    width: i32,
    /// The start of the axes' labels.
    labels: i32,
    /// The start of the heading and the legend.
    text: i32,
    /// The ends of the panels.
    left: i32,
    right: i32,
    legend_columns: i32,
    /// The share of its full height that each panel gets.
    squeeze: f64,
}

impl Layout {
    fn new(width: i32) -> Self {
        if width < NARROW {
            Self {
                width,
                labels: 2,
                text: 2,
                left: 64,
                right: width - 10,
                legend_columns: 1,
                squeeze: 0.7,
            }
        } else {
            Self {
                width,
                labels: 8,
                text: 84,
                left: 84,
                right: width - 24,
                legend_columns: 2,
                squeeze: 1.0,
            }
        }
    }

    fn height(&self, panel: &Panel) -> i32 {
        (f64::from(panel.height) * self.squeeze) as i32
    }
}

impl Chart {
    pub fn svg(&self) -> Result<String, Error> {
        self.svg_of_width(WIDTH)
    }

    pub fn svg_of_width(&self, width: u16) -> Result<String, Error> {
        let layout = Layout::new(width.max(LEAST_WIDTH).into());
        let Layout { width, text, right, legend_columns: columns, .. } = layout;
        let all = self.panels.iter().flat_map(|panel| &panel.series);
        let legend: Vec<&Series> =
            all.filter(|series| !series.label.is_empty() && !series.points.is_empty()).collect();
        let panels: i32 =
            self.panels.iter().map(|panel| layout.height(panel) + BETWEEN_PANELS).sum();
        let legend_top = HEADING + panels + X_LABELS;
        let height = legend_top + LEGEND_ROW * legend.len().div_ceil(columns as usize) as i32 + 4;
        let size = ((width * PIXEL) as u32, (height * PIXEL) as u32);

        let mut svg = String::new();
        {
            let canvas = SVGBackend::with_string(&mut svg, size).into_drawing_area();
            canvas.fill(&WHITE)?;
            write(&canvas, &self.title, &font(17, INK), (text, 20))?;
            write(&canvas, &self.subtitle, &font(13, GREY), (text, 42))?;
            self.draw_panels(&canvas, &layout)?;
            for (index, series) in (0..).zip(legend) {
                let x = text + index % columns * (right - text) / columns;
                let y = legend_top + index / columns * LEGEND_ROW + 4;
                series.draw_sample(&canvas, ((x + 13) * PIXEL, y * PIXEL))?;
                write(&canvas, &series.label, &font(13, INK), (x + 34, y))?;
            }
            canvas.present()?;
        }

        // Plotters can write neither a display size nor a style sheet, so the opening tag is ours.
        let body = svg.split_once('>').map_or("", |(_, body)| body);
        let opening = maud::html! { title { (self.title) } style { (dark_style()) } };
        Ok(format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" height="{height}" viewBox="0 0 {} {}">{}{body}"#,
            size.0,
            size.1,
            opening.into_string(),
        ))
    }

    fn draw_panels(&self, canvas: &Canvas<'_>, layout: &Layout) -> Result<(), Error> {
        let x = Axis::around(Scale::Log, self.panels.iter().flat_map(Panel::points).map(|at| at.0));
        let mut top = HEADING;
        for (index, panel) in self.panels.iter().enumerate() {
            let y = Axis::around(
                panel.scale,
                panel.points().map(|at| at.1).chain(panel.reach.iter().copied()),
            );
            let height = layout.height(panel);
            let below = if index + 1 == self.panels.len() { X_LABELS } else { 0 };
            let size = ((layout.right - layout.labels) * PIXEL, (height + below) * PIXEL);
            let area = canvas.clone().shrink((layout.labels * PIXEL, top * PIXEL), size);
            let mut chart = ChartBuilder::on(&area)
                .y_label_area_size((layout.left - layout.labels) * PIXEL)
                .x_label_area_size(below * PIXEL)
                .build_cartesian_2d(x, y)?;
            let label = |value: &f64| number(*value, 6);
            chart
                .configure_mesh()
                .x_labels(((layout.right - layout.left) as usize / 50).min(9))
                .y_labels((height as usize / 35).max(5))
                .x_label_formatter(&label)
                .y_label_formatter(&label)
                .x_desc(self.x_label)
                .y_desc(panel.label)
                .label_style(font(12, GREY))
                .axis_desc_style(font(13, INK))
                .set_all_tick_mark_size(4 * PIXEL)
                .axis_style(GREY.stroke_width(PIXEL as u32))
                .bold_line_style(GRID.stroke_width(PIXEL as u32))
                .draw()?;
            for series in &panel.series {
                for stretch in series.stretches(x, y) {
                    series
                        .draw(canvas, stretch.iter().map(|at| chart.backend_coord(at)).collect())?;
                }
            }
            top += height + BETWEEN_PANELS;
        }
        Ok(())
    }
}

fn font(pixels: i32, colour: RGBColor) -> TextStyle<'static> {
    // The SVG backend divides every font size by this.
    const SHRINKAGE: f64 = 1.24;
    ("sans-serif", f64::from(pixels * PIXEL) * SHRINKAGE).into_font().color(&colour)
}

fn write(canvas: &Canvas<'_>, text: &str, style: &TextStyle, at: (i32, i32)) -> Result<(), Error> {
    let style = style.pos(Pos::new(HPos::Left, VPos::Center));
    Ok(canvas.draw_text(text, &style, (at.0 * PIXEL, at.1 * PIXEL))?)
}

fn dark_style() -> String {
    let rules = DARK.map(|(RGBColor(red, green, blue), dark)| {
        let light = format!("#{red:02X}{green:02X}{blue:02X}");
        format!("[fill='{light}']{{fill:{dark}}}[stroke='{light}']{{stroke:{dark}}}")
    });
    format!("@media screen and (prefers-color-scheme:dark){{{}}}", rules.concat())
}
