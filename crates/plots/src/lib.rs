//! SVG figures and HTML reports.
