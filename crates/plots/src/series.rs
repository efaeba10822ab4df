//! The things that a chart can show, and how each is drawn.

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;

use crate::Error;
use crate::axis::Axis;

/// Plotters rounds to whole units, which makes curves wobble, so a pixel is this many units.
pub(crate) const PIXEL: i32 = 8;

pub(crate) type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Place = (i32, i32);

// After Okabe and Ito's palette for colour-blind readers.
pub(crate) const BLUE: RGBColor = RGBColor(0x00, 0x72, 0xB2);
pub(crate) const ORANGE: RGBColor = RGBColor(0xD5, 0x5E, 0x00);
pub(crate) const GREEN: RGBColor = RGBColor(0x00, 0x9E, 0x73);
pub(crate) const GREY: RGBColor = RGBColor(0x6B, 0x70, 0x78);
pub(crate) const INK: RGBColor = RGBColor(0x1F, 0x23, 0x28);

/// How a series is drawn. No chart tells two series apart by colour alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mark {
    Solid,
    /// A solid line as light as a rule.
    Thin,
    Dashed,
    Dotted,
    Dots,
    Rings,
    Triangles,
    /// Short upright strokes.
    Ticks,
    /// A stroke with caps between each two points.
    Bars,
}

#[derive(Clone, Debug)]
pub(crate) struct Series {
    /// Its entry in the legend. An empty one is left out.
    pub label: String,
    pub colour: RGBColor,
    pub mark: Mark,
    pub points: Vec<(f64, f64)>,
    /// Whether it is a rule across the panel, whose ends are infinite on purpose.
    rule: bool,
}

impl Series {
    pub fn new(
        label: impl Into<String>,
        colour: RGBColor,
        mark: Mark,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        let points = points.into_iter().filter(|(x, y)| !x.is_nan() && !y.is_nan()).collect();
        Self { label: label.into(), colour, mark, points, rule: false }
    }

    pub fn upright(label: impl Into<String>, colour: RGBColor, mark: Mark, x: f64) -> Self {
        let ends = [(x, f64::NEG_INFINITY), (x, f64::INFINITY)];
        Self { rule: true, ..Self::new(label, colour, mark, ends) }
    }

    pub fn level(label: impl Into<String>, colour: RGBColor, mark: Mark, y: f64) -> Self {
        let ends = [(f64::NEG_INFINITY, y), (f64::INFINITY, y)];
        Self { rule: true, ..Self::new(label, colour, mark, ends) }
    }

    /// The unbroken stretches to draw. A curve breaks where it leaves its scales, while markers
    /// and rules go to the edge.
    pub fn stretches(&self, x: Axis, y: Axis) -> impl Iterator<Item = &[(f64, f64)]> {
        let curve = !self.rule
            && matches!(self.mark, Mark::Solid | Mark::Thin | Mark::Dashed | Mark::Dotted);
        self.points
            .split(move |point| curve && !(x.scale.holds(point.0) && y.scale.holds(point.1)))
            .filter(|stretch| !stretch.is_empty())
    }

    /// Draws the legend's sample, centred on a place.
    pub fn draw_sample(&self, canvas: &Canvas<'_>, (x, y): Place) -> Result<(), Error> {
        let places = match self.mark {
            Mark::Dots | Mark::Rings | Mark::Triangles | Mark::Ticks => vec![(x, y)],
            Mark::Bars => vec![(x, y - 6 * PIXEL), (x, y + 6 * PIXEL)],
            _ => vec![(x - 13 * PIXEL, y), (x + 13 * PIXEL, y)],
        };
        self.draw(canvas, places)
    }

    pub fn draw(&self, canvas: &Canvas<'_>, mut places: Vec<Place>) -> Result<(), Error> {
        if self.mark != Mark::Bars {
            // A file then grows with the size of the picture, not of the data.
            places.dedup_by(|a, b| (a.0 - b.0).abs().max((a.1 - b.1).abs()) < PIXEL);
        }
        let thin = self.colour.stroke_width(5 * PIXEL as u32 / 4);
        let line = if self.rule { thin } else { self.colour.stroke_width(2 * PIXEL as u32) };
        let dashed = |dash: i32, gap: i32| {
            canvas.draw(&DashedPathElement::new(places.clone(), dash * PIXEL, gap * PIXEL, line))
        };
        let stroke = |from: Place, to: Place| canvas.draw(&PathElement::new([from, to], thin));
        let (mut each, filled) = (places.iter().copied(), self.colour.filled());
        match self.mark {
            Mark::Solid if places.len() > 1 => canvas.draw(&PathElement::new(&*places, line)),
            Mark::Thin => canvas.draw(&PathElement::new(&*places, thin)),
            Mark::Dashed if places.len() > 1 => dashed(8, 4),
            Mark::Dotted if places.len() > 1 => dashed(2, 3),
            Mark::Solid | Mark::Dashed | Mark::Dotted | Mark::Dots => {
                each.try_for_each(|at| canvas.draw(&Circle::new(at, 3 * PIXEL, filled)))
            }
            Mark::Rings => each.try_for_each(|at| canvas.draw(&Circle::new(at, 5 * PIXEL, thin))),
            Mark::Triangles => {
                each.try_for_each(|at| canvas.draw(&TriangleMarker::new(at, 6 * PIXEL, filled)))
            }
            Mark::Ticks => {
                each.try_for_each(|(x, y)| stroke((x, y - 5 * PIXEL), (x, y + 5 * PIXEL)))
            }
            Mark::Bars => places.chunks_exact(2).try_for_each(|ends| {
                let cap = |&(x, y): &Place| stroke((x - 3 * PIXEL, y), (x + 3 * PIXEL, y));
                stroke(ends[0], ends[1]).and_then(|()| ends.iter().try_for_each(cap))
            }),
        }?;
        Ok(())
    }
}
