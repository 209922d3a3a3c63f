//! The arguments with which `info` and `clip` open a folder of images.

use std::path::Path;

use tch_video::{ImageSeries, Source};

#[derive(clap::Args)]
#[command(next_help_heading = "Folders of JPEG or PNG images")]
pub struct ImageArguments {
    /// Their frames a second [default: 30]
    #[arg(long, value_name = "RATE")]
    fps: Option<f64>,
    /// Take only the images with such names, as in 'img_*.jpg'
    #[arg(long, value_name = "PATTERN")]
    images: Option<String>,
}

impl ImageArguments {
    pub fn source(&self, path: &Path) -> Source {
        let mut series = ImageSeries::new();
        if let Some(fps) = self.fps {
            series = series.fps(fps);
        }
        if let Some(pattern) = &self.images {
            series = series.pattern(pattern);
        }
        Source::from_images(path, series)
    }
}
