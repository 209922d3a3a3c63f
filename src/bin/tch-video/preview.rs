//! `tch-video preview`

use std::convert::Infallible;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use embedded_graphics::mono_font::MonoTextStyle;
use embedded_graphics::mono_font::iso_8859_1::FONT_7X13;
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{PrimitiveStyle, Rectangle};
use embedded_graphics::text::{Baseline, Text};
use serde_json::{Value, json};
use tch_video::tch::{Kind, Tensor};
use tch_video::{Catalog, ClipInfo, Layout, Tolerance, UNIT_RANGE};

use crate::list::label_text;
use crate::loader::{Dataset, Loader, positive};
use crate::output::{progress_bar, say, write_file};

const GAP: i32 = 4;
const LINE: i32 = 16;
const BACKGROUND: u8 = 24;
const DAMAGED: Rgb888 = Rgb888::new(255, 70, 70);
const PADDING: Rgb888 = Rgb888::new(255, 190, 40);

#[derive(clap::Args)]
#[command(after_help = "Each row is a clip from the start of an epoch, before normalisation. Damaged frames are \
    framed in red, and padding in yellow. Clips are shown however damaged they are.")]
pub struct Arguments {
    #[command(flatten)]
    dataset: Dataset,
    /// The PNG file to write
    #[arg(long, value_name = "F.png", default_value = "preview.png")]
    out: PathBuf,
    /// Clips to show
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..=256))]
    clips: u16,
    /// The most frames to show of each clip, spread evenly
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = positive)]
    columns: usize,
    /// Show larger frames at this height
    #[arg(long, value_name = "PIXELS", default_value_t = 112, value_parser = clap::value_parser!(u16).range(16..=2160))]
    height: u16,
    /// The epoch to show
    #[arg(long, value_name = "N", default_value_t = 0)]
    epoch: u64,
    #[command(flatten)]
    loader: Loader,
}

struct Row {
    info: ClipInfo,
    /// Positions in the clip.
    shown: Vec<usize>,
    /// `[frames, H, W, 3]` bytes.
    pictures: Tensor,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<()> {
    let catalog = arguments.dataset.open()?;
    let (builder, transform) = arguments.loader.builder(&catalog)?;
    let visible = transform.normalize(UNIT_RANGE).dtype(Kind::Float).layout(Layout::Tchw);
    let builder = builder.transform(visible).clip_tolerance(Tolerance::Unlimited).failure_budget(Tolerance::Unlimited);
    let mut epoch = builder.drop_last(false).without_clip_cache().build()?.epoch(arguments.epoch);
    let (mut rows, bar) = (Vec::new(), progress_bar(arguments.clips.into(), "clips"));
    while rows.len() < arguments.clips.into()
        && let Some(batch) = epoch.next().transpose()?
    {
        for (slot, info) in batch.clips.into_iter().enumerate().take(usize::from(arguments.clips) - rows.len()) {
            rows.push(Row::new(info, &batch.video.f_get(slot as i64)?, arguments)?);
            bar.inc(1);
        }
    }
    bar.finish_and_clear();
    ensure!(!rows.is_empty(), "no clip could be loaded: {}", epoch.report());
    let sheet = Sheet::of(&rows, &catalog)?;
    write_file(&arguments.out, "png", |file| {
        let mut encoder = png::Encoder::new(file, sheet.size.width, sheet.size.height);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&sheet.pixels)?;
        Ok(writer.finish()?)
    })?;

    if json {
        let describe = |Row { info, .. }: &Row| json!({ "path": info.source.name(), "label": info.label, "indices": info.indices, "times": info.times, "damaged": info.damaged, "padding": info.padding });
        say!(
            "{}",
            json!({ "out": arguments.out.to_string_lossy(), "clips": rows.iter().map(describe).collect::<Value>(), "faults": epoch.report().faults })
        );
        return Ok(());
    }
    for fault in &epoch.report().faults {
        say!("{}: {}", fault.file, fault.cause);
    }
    say!("{}: {} clips", arguments.out.display(), rows.len());
    Ok(())
}

impl Row {
    fn new(info: ClipInfo, clip: &Tensor, arguments: &Arguments) -> Result<Self> {
        let (frames, (_, _, height, width)) = (info.indices.len(), clip.size4()?);
        let columns = frames.min(arguments.columns);
        let shown: Vec<usize> = (0..columns).map(|column| column * (frames - 1) / (columns - 1).max(1)).collect();
        let chosen =
            clip.f_index_select(0, &Tensor::f_from_slice(&shown.iter().map(|&it| it as i64).collect::<Vec<_>>())?)?;
        let shown_height = height.min(arguments.height.into());
        let size = [shown_height, (width * shown_height / height).max(1)];
        let scaled =
            chosen.f_internal_upsample_bilinear2d_aa(size, false, None, None)?.f_mul_scalar(255.0)?.f_round()?;
        let pictures =
            scaled.f_to_kind(Kind::Uint8)?.f_expand([-1, 3, -1, -1], false)?.f_permute([0, 2, 3, 1])?.f_contiguous()?;
        Ok(Self { info, shown, pictures })
    }

    fn picture_size(&self) -> Size {
        Size::new(self.pictures.size()[2] as u32, self.pictures.size()[1] as u32)
    }

    /// Wide enough for a time below the picture.
    fn column_width(&self) -> i32 {
        (self.picture_size().width as i32).max(64) + GAP
    }

    fn height(&self) -> i32 {
        LINE + self.picture_size().height as i32 + LINE + 2 * GAP
    }

    fn title(&self, catalog: &Catalog) -> String {
        let ClipInfo { video_id, clip_id, crop_id, label, damaged, .. } = &self.info;
        let name = catalog.get(*video_id).map(|entry| entry.relative_path().display().to_string()).unwrap_or_default();
        let damage = Some(damaged.iter().filter(|&&it| it).count())
            .filter(|&count| count > 0)
            .map(|count| format!("   {count} damaged"));
        let substitute = if self.info.is_substitute { "   substitute" } else { "" };
        format!(
            "{}   {name}   clip {clip_id}, crop {crop_id}{}{substitute}",
            label_text(catalog, label),
            damage.unwrap_or_default()
        )
    }
}

struct Sheet {
    size: Size,
    pixels: Vec<u8>,
}

impl Sheet {
    fn of(rows: &[Row], catalog: &Catalog) -> Result<Self> {
        let width =
            rows.iter().map(|row| row.column_width() * row.shown.len() as i32).max().unwrap_or(0).max(480) + GAP;
        let size = Size::new(width as u32, (GAP + rows.iter().map(Row::height).sum::<i32>()) as u32);
        let (mut sheet, mut top) =
            (Self { size, pixels: vec![BACKGROUND; size.width as usize * size.height as usize * 3] }, GAP);
        for row in rows {
            sheet.write(&row.title(catalog), Point::new(GAP, top), Rgb888::WHITE);
            for (column, &frame) in row.shown.iter().enumerate() {
                let area = Rectangle::new(
                    Point::new(GAP + column as i32 * row.column_width(), top + LINE),
                    row.picture_size(),
                );
                let bytes = Vec::<u8>::try_from(row.pictures.f_get(column as i64)?.f_view([-1])?)?;
                sheet.fill_contiguous(&area, bytes.chunks(3).map(|rgb| Rgb888::new(rgb[0], rgb[1], rgb[2])))?;
                let mark = row.info.damaged[frame].then_some(DAMAGED).or(row.info.padding[frame].then_some(PADDING));
                mark.map(|colour| area.into_styled(PrimitiveStyle::with_stroke(colour, 3)).draw(&mut sheet))
                    .transpose()?;
                let below = area.top_left + Point::new(0, area.size.height as i32 + 3);
                sheet.write(
                    &format!("{:.2} s", row.info.times[frame]),
                    below,
                    mark.unwrap_or(Rgb888::new(170, 170, 170)),
                );
            }
            top += row.height();
        }
        Ok(sheet)
    }

    fn write(&mut self, text: &str, corner: Point, colour: Rgb888) {
        let Ok(_) = Text::with_baseline(text, corner, MonoTextStyle::new(&FONT_7X13, colour), Baseline::Top).draw(self);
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
        for Pixel(point, colour) in pixels.into_iter().filter(|pixel| bounds.contains(pixel.0)) {
            let offset = (point.y as usize * self.size.width as usize + point.x as usize) * 3;
            self.pixels[offset..offset + 3].copy_from_slice(&[colour.r(), colour.g(), colour.b()]);
        }
        Ok(())
    }
}
