//! The curves and the confusion matrix, as an SVG picture.

use std::fmt::{Result, Write};
use std::fs;
use std::path::Path;

use tch_video::Accuracy;

use crate::checkpoint::{EpochResult, beside, write_whole};

/// A panel's width and height.
const SIDE: f64 = 240.0;
/// With more classes than this, the matrix has no room for names and numbers.
const MOST_NAMED: usize = 12;

/// Writes `CHECKPOINT.svg`.
pub fn save(checkpoint: &Path, history: &[EpochResult], accuracy: &Accuracy, classes: &[String]) -> anyhow::Result<()> {
    let mut svg = String::new();
    draw(&mut svg, history, &accuracy.confusion(), classes)?;
    write_whole(&beside(checkpoint, ".svg"), |partial| Ok(fs::write(partial, svg)?))
}

pub fn draw(svg: &mut String, history: &[EpochResult], confusion: &[Vec<usize>], classes: &[String]) -> Result {
    svg.push_str(r#"<svg xmlns="http://www.w3.org/2000/svg" width="1020" height="380" font-family="sans-serif" "#);
    svg.push_str(r#"font-size="12"><rect width="100%" height="100%" fill="white"/>"#);
    let highest_loss = history.iter().map(|result| result.loss).fold(0.01, f32::max);
    curve(svg, 50, "training loss", highest_loss, history.iter().map(|result| (result.epochs, result.loss)))?;
    curve(svg, 360, "validation accuracy", 1.0, history.iter().map(|result| (result.epochs, result.accuracy)))?;
    matrix(svg, 750, confusion, classes)?;
    writeln!(svg, "</svg>")
}

fn curve(svg: &mut String, left: u32, title: &str, top: f32, points: impl Iterator<Item = (u64, f32)>) -> Result {
    let points: Vec<_> = points.collect();
    let last = points.last().map_or(1, |(epochs, _)| *epochs).max(1);
    open_panel(svg, left, title)?;
    let mut line = String::new();
    for (epochs, value) in points {
        let x = SIDE * epochs as f64 / last as f64;
        let y = SIDE * f64::from(1.0 - value / top);
        write!(line, "{x:.1},{y:.1} ")?;
        writeln!(svg, r#"<circle cx="{x:.1}" cy="{y:.1}" r="3" fill="steelblue"><title>{value}</title></circle>"#)?;
    }
    writeln!(svg, r#"<polyline points="{line}" fill="none" stroke="steelblue" stroke-width="2"/>"#)?;
    for share in [0.0, 0.25, 0.5, 0.75, 1.0] {
        text(svg, [-8.0, SIDE * (1.0 - share) + 4.0], "end", &format!("{:.2}", f64::from(top) * share))?;
    }
    for (x, label) in [(0.0, "0"), (SIDE / 2.0, "epochs"), (SIDE, &last.to_string())] {
        text(svg, [x, SIDE + 18.0], "middle", label)?;
    }
    writeln!(svg, "</g>")
}

fn matrix(svg: &mut String, left: u32, confusion: &[Vec<usize>], classes: &[String]) -> Result {
    open_panel(svg, left, "true class (rows) and prediction")?;
    let cell = SIDE / classes.len() as f64;
    for (row, counts) in confusion.iter().enumerate() {
        let y = row as f64 * cell;
        for (column, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
            let x = column as f64 * cell;
            let share = count as f64 / counts.iter().sum::<usize>() as f64;
            write!(svg, r#"<rect x="{x:.2}" y="{y:.2}" width="{cell:.2}" height="{cell:.2}" "#)?;
            writeln!(svg, r#"fill="steelblue" fill-opacity="{share:.2}"/>"#)?;
            if classes.len() <= MOST_NAMED {
                text(svg, [x + cell / 2.0, y + cell / 2.0 + 4.0], "middle", &count.to_string())?;
            }
        }
        if classes.len() <= MOST_NAMED {
            let name: String = classes[row].chars().take(16).collect();
            text(svg, [-8.0, y + cell / 2.0 + 4.0], "end", &name)?;
            write!(svg, r#"<g transform="translate({:.1} {}) rotate(-45)">"#, y + cell / 2.0, SIDE + 14.0)?;
            text(svg, [0.0, 0.0], "end", &name)?;
            writeln!(svg, "</g>")?;
        }
    }
    writeln!(svg, "</g>")
}

fn open_panel(svg: &mut String, left: u32, title: &str) -> Result {
    write!(svg, r#"<g transform="translate({left} 36)">"#)?;
    writeln!(svg, r#"<rect width="{SIDE}" height="{SIDE}" fill="none" stroke="gray"/>"#)?;
    text(svg, [SIDE / 2.0, -12.0], "middle", title)
}

fn text(svg: &mut String, [x, y]: [f64; 2], anchor: &str, words: &str) -> Result {
    let escaped = words.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace(char::is_control, " ");
    writeln!(svg, r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{escaped}</text>"#)
}
