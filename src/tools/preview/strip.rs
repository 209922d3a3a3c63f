//! One clip in a preview: its headings, and some of its frames with their times and marks.

use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::Rectangle;

use super::sheet::Sheet;
use super::text::{self, GLYPH};

pub(super) const GAP: u32 = 4;
const LINE: u32 = 16;
const MOST_FIELD_LINES: usize = 6;
const DAMAGED: Rgb888 = Rgb888::new(255, 70, 70);
const PADDING: Rgb888 = Rgb888::new(255, 190, 40);
const BOX: Rgb888 = Rgb888::new(60, 255, 120);
const FIELD: Rgb888 = Rgb888::new(150, 200, 255);
const TIME: Rgb888 = Rgb888::new(170, 170, 170);

#[derive(Clone)]
pub(super) struct Strip {
    pub title: String,
    pub fields: Vec<String>,
    pub picture_size: Size,
    pub columns: Vec<Column>,
    /// In a picture's pixels, each with its label.
    pub boxes: Vec<(Rectangle, String)>,
}

#[derive(Clone)]
pub(super) struct Column {
    /// Rows of red, green and blue bytes.
    pub pixels: Vec<u8>,
    pub time: Option<f64>,
    pub is_damaged: bool,
    pub is_padding: bool,
}

impl Strip {
    pub fn width(&self) -> u32 {
        self.column_width() * self.columns.len() as u32
    }

    /// Its height, when text may be `width` pixels wide.
    pub fn height(&self, width: u32) -> u32 {
        LINE * self.headings(width).len() as u32 + self.picture_size.height + LINE + 2 * GAP
    }

    pub fn draw(&self, sheet: &mut Sheet, top_left: Point, width: u32) {
        let mut corner = top_left;
        for (line, color) in self.headings(width) {
            text::draw(sheet, &line, corner, color);
            corner.y += LINE as i32;
        }
        for column in &self.columns {
            let area = Rectangle::new(corner, self.picture_size);
            sheet.paste(&area, &column.pixels);
            self.draw_boxes(sheet, &area);
            let mark = column.is_damaged.then_some(DAMAGED).or(column.is_padding.then_some(PADDING));
            if let Some(color) = mark {
                sheet.outline(&area, color, 3);
            }
            if let Some(time) = column.time {
                let below = corner + Point::new(0, area.size.height as i32 + 3);
                text::draw(sheet, &format!("{time:.2} s"), below, mark.unwrap_or(TIME));
            }
            corner.x += self.column_width() as i32;
        }
    }

    /// Wide enough for a time below the picture.
    fn column_width(&self) -> u32 {
        self.picture_size.width.max(64) + GAP
    }

    fn headings(&self, width: u32) -> Vec<(String, Rgb888)> {
        let title = text::wrap(&self.title, width, 2).into_iter().map(|line| (line, Rgb888::WHITE));
        let fields = self.fields.iter().flat_map(|field| text::wrap(field, width, MOST_FIELD_LINES));
        title.chain(fields.map(|line| (line, FIELD))).collect()
    }

    /// A label stands above its box if the picture has room there, and else inside it.
    fn draw_boxes(&self, sheet: &mut Sheet, picture: &Rectangle) {
        for (area, _) in &self.boxes {
            sheet.outline(&area.translate(picture.top_left), BOX, 1);
        }
        for (area, label) in &self.boxes {
            let line = text::wrap(label, picture.size.width, 1).remove(0);
            let size = Size::new(GLYPH.width * line.chars().count() as u32, GLYPH.height);
            let left = area.top_left.x.min(picture.size.width.saturating_sub(size.width) as i32);
            let above = area.top_left.y - size.height as i32;
            let corner = picture.top_left + Point::new(left, if above >= 0 { above } else { area.top_left.y });
            let mut within_picture = sheet.clipped(picture);
            let Ok(()) = within_picture.fill_solid(&Rectangle::new(corner, size), BOX);
            text::draw(&mut within_picture, &line, corner, Rgb888::BLACK);
        }
    }
}
