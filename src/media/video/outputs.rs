//! Fills a lone reader's outputs, and keeps count of the damage delivered.

use std::collections::{BTreeSet, HashSet};

use super::side_by_side::ReaderSupply;
use crate::base::array::{Allocator, Recycler};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::tolerance::Tolerance;
use crate::media::canvas::Canvas;
use crate::media::content::Content;
use crate::media::decode::Reader;
use crate::media::pixels::Painter;
use crate::media::plan::Plan;
use crate::media::render::Renderer;

/// Arrays up to this size fragment the heap as they come and go. Larger ones are too large for each reader to keep.
const LARGEST_SMALL_CLIP: usize = 32 << 20;

pub(super) struct Outputs {
    pub reader: Reader,
    renderer: Renderer,
    /// Those of the last call.
    painters: Vec<Painter>,
    small_clips: Recycler,
    supply: ReaderSupply,
    tolerance: Tolerance,
    delivered_damage: HashSet<usize>,
}

impl Outputs {
    pub fn new(reader: Reader, supply: ReaderSupply, tolerance: Tolerance) -> Self {
        Self {
            reader,
            renderer: Renderer::default(),
            painters: Vec::new(),
            // The frames and the audio of two clips.
            small_clips: Recycler::new(4, LARGEST_SMALL_CLIP),
            supply,
            tolerance,
            delivered_damage: HashSet::new(),
        }
    }

    /// A filled canvas for each content, from one pass.
    pub fn fill(&mut self, plan: Option<&Plan>, contents: Vec<Content>) -> Result<Vec<Canvas>> {
        let canvases: Result<Vec<Canvas>> = contents.into_iter().map(|content| self.canvas(content)).collect();
        let mut canvases = canvases.map_err(|error| error.in_file(self.reader.source()))?;
        // The reader checks only after it has read, and may hold all that this call needs.
        self.supply.storage.check_unchanged().map_err(|error| error.in_file(self.reader.source()))?;
        self.supply.paint_side_by_side(&mut self.reader, &mut canvases)?;
        self.renderer.fill(&mut self.reader, plan, &mut canvases, Vec::new())?;
        self.painters = canvases.iter_mut().filter_map(|canvas| canvas.painter.take()).collect();
        canvases.iter_mut().filter_map(|canvas| canvas.outcome.take()).collect::<Result<()>>()?;
        self.tolerate(&canvases)?;
        Ok(canvases)
    }

    fn canvas(&mut self, content: Content) -> Result<Canvas> {
        let shape = content.checked_shape(&self.supply.settings.limits)?;
        let is_small = content.dtype().bytes_of(&shape) <= LARGEST_SMALL_CLIP;
        let recycler = if is_small { &self.small_clips } else { Recycler::for_large_clips() };
        let array = recycler.allocate(&shape, content.dtype())?;
        Ok(Canvas::new(content, array, self.reader.index().orientation, &mut self.painters))
    }

    /// Frames of a refused call are not counted, since they are not delivered.
    fn tolerate(&mut self, canvases: &[Canvas]) -> Result<()> {
        let marked = canvases.iter().flat_map(|canvas| canvas.content.frames().iter().zip(&canvas.damaged));
        let damaged = marked.filter_map(|(&frame, &is_damaged)| is_damaged.then_some(frame));
        let fresh: BTreeSet<usize> = damaged.filter(|frame| !self.delivered_damage.contains(frame)).collect();
        let Some(&first) = fresh.first() else { return Ok(()) };
        let count = self.delivered_damage.len() + fresh.len();
        let index = self.reader.index();
        let total = index.frame_count();
        if !self.tolerance.allows(count, total) {
            let message =
                format!("{count} of {total} frames are damaged, which exceeds the tolerance ({})", self.tolerance);
            let error = Error::new(ErrorKind::TooManyFaults, message);
            return Err(error.in_file(self.reader.source()).at(index.time(first)));
        }
        self.delivered_damage.extend(fresh);
        Ok(())
    }
}
