//! A picture in memory, and the few things that are drawn on it.

use std::convert::Infallible;

use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{PrimitiveStyle, Rectangle};

use crate::media::encode::MARK;

const BACKGROUND: u8 = 24;

pub(super) struct Sheet {
    size: Size,
    /// Rows of red, green and blue.
    pixels: Vec<u8>,
}

impl Sheet {
    pub fn blank(size: Size) -> Self {
        Self { size, pixels: vec![BACKGROUND; size.width as usize * size.height as usize * 3] }
    }

    pub fn paste(&mut self, area: &Rectangle, pixels: &[u8]) {
        let Ok(()) = self.fill_contiguous(area, pixels.chunks(3).map(|rgb| Rgb888::new(rgb[0], rgb[1], rgb[2])));
    }

    pub fn outline(&mut self, area: &Rectangle, color: Rgb888, thickness: u32) {
        let Ok(()) = area.into_styled(PrimitiveStyle::with_stroke(color, thickness)).draw(self);
    }

    pub fn to_png(&self) -> Result<Vec<u8>, png::EncodingError> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.size.width, self.size.height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.add_text_chunk("Software".to_owned(), MARK.to_owned())?;
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&self.pixels)?;
        writer.finish()?;
        Ok(bytes)
    }
}

impl OriginDimensions for Sheet {
    fn size(&self) -> Size {
        self.size
    }
}

impl DrawTarget for Sheet {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(&mut self, pixels: I) -> Result<(), Infallible> {
        let bounds = self.bounding_box();
        for Pixel(point, color) in pixels.into_iter().filter(|pixel| bounds.contains(pixel.0)) {
            let offset = (point.y as usize * self.size.width as usize + point.x as usize) * 3;
            self.pixels[offset..offset + 3].copy_from_slice(&[color.r(), color.g(), color.b()]);
        }
        Ok(())
    }
}
