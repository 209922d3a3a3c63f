//! A tensor that nobody can see yet, split into slots that threads fill.
#![allow(unsafe_code)]

mod recycle;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use tch::{Device, Kind, Tensor};

pub(crate) use recycle::Recycler;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::parallel::lock;
use crate::media::transform::Element;

const HUGE_PAGE: usize = 2 << 20;

/// Where a buffer's memory comes from.
#[derive(Clone)]
pub(crate) enum Memory {
    Fresh,
    Recycled(Recycler),
    /// For copying to this CUDA device.
    Pinned(Device),
}

/// The tensor is allocated on first use, when an earlier batch may well have given its memory back.
struct Shared {
    slot_count: usize,
    /// Of one slot.
    shape: OnceLock<[usize; 4]>,
    element: Element,
    memory: Memory,
    /// The slots are written without the lock.
    tensor: Mutex<Option<Tensor>>,
}

pub(crate) struct Buffer(Arc<Shared>);

/// The memory at one index of a buffer's first dimension.
pub(crate) struct Slot {
    shared: Arc<Shared>,
    number: usize,
}

impl Shared {
    /// Slots are empty until one of them sets the shape.
    fn shape(&self) -> [usize; 4] {
        self.shape.get().copied().unwrap_or_default()
    }

    fn slot_bytes(&self) -> usize {
        self.shape().iter().product::<usize>() * self.element.bytes()
    }

    fn allocate(&self) -> Result<Tensor> {
        let [first, second, third, fourth] = self.shape();
        let dimensions = &[self.slot_count, first, second, third, fourth].map(|len| len as i64);
        let kind = match self.element {
            Element::U8 => Kind::Uint8,
            Element::F16 => Kind::Half,
            Element::Bf16 => Kind::BFloat16,
            Element::F32 => Kind::Float,
        };
        let special = match &self.memory {
            Memory::Fresh => None,
            Memory::Recycled(recycler) => recycler.empty(dimensions, kind)?,
            Memory::Pinned(device) => Some(empty_pinned(dimensions, kind, *device)?),
        };
        let advise =
            |tensor: &Tensor| prefer_huge_pages(tensor.data_ptr().cast(), tensor.numel() * kind.elt_size_in_bytes());
        special.map_or_else(|| Ok(Tensor::f_empty(*dimensions, (kind, Device::Cpu)).inspect(advise)?), Ok)
    }

    fn start(&self) -> Result<*mut u8> {
        let mut tensor = lock(&self.tensor);
        let allocated = tensor.take().map_or_else(|| self.allocate(), Ok)?;
        Ok(tensor.insert(allocated).data_ptr().cast())
    }
}

impl Buffer {
    /// A tensor of shape `[slot_count, ..shape]`. Without a shape, the first slot to [take](LentSlot::takes) one sets it.
    pub fn new(slot_count: usize, shape: Option<[usize; 4]>, element: Element, memory: Memory) -> (Self, Vec<Slot>) {
        let shape = shape.map_or_else(OnceLock::new, OnceLock::from);
        let shared = Arc::new(Shared { slot_count, shape, element, memory, tensor: Mutex::default() });
        (Self(shared.clone()), (0..slot_count).map(|number| Slot { shared: shared.clone(), number }).collect())
    }

    pub fn bytes(&self) -> usize {
        self.0.slot_bytes().saturating_mul(self.0.slot_count)
    }

    /// The tensor, once every slot is dropped. A slot that was not filled holds arbitrary values.
    pub fn publish(self) -> Result<Tensor> {
        let mut shared =
            Arc::into_inner(self.0).ok_or_else(|| Error::new(ErrorKind::Panicked, "a batch is still being written"))?;
        shared.tensor.get_mut().unwrap_or_else(PoisonError::into_inner).take().map_or_else(|| shared.allocate(), Ok)
    }
}

impl Slot {
    pub fn bytes(&mut self) -> Result<&mut [u8]> {
        let len = self.shared.slot_bytes();
        if len == 0 {
            return Ok(&mut []);
        }
        let start = self.shared.start()?;
        // SAFETY: slots are disjoint parts of a contiguous tensor, which is alive and unpublished while any exists.
        // It is allocated only once the shape is set, and that never changes.
        Ok(unsafe { std::slice::from_raw_parts_mut(start.add(self.number * len), len) })
    }
}

/// A slot that its owner can take back from a writer who is stuck.
#[derive(Clone)]
pub(crate) struct LentSlot(Arc<Mutex<Option<Slot>>>);

impl LentSlot {
    pub fn new(slot: Slot) -> Self {
        Self(Arc::new(Mutex::new(Some(slot))))
    }

    /// Whether a clip of this shape fits. In a buffer that has no shape yet, it does, and sets that.
    pub fn takes(&self, shape: [usize; 4]) -> bool {
        lock(&self.0).as_ref().is_none_or(|slot| *slot.shared.shape.get_or_init(|| shape) == shape)
    }

    /// `write` must not block, since it holds up [`take_back`](Self::take_back).
    pub fn write<T>(&self, write: impl FnOnce(&mut [u8]) -> T) -> Result<T> {
        let mut slot = lock(&self.0);
        Ok(write(slot.as_mut().ok_or_else(|| Error::new(ErrorKind::Cancelled, "cancelled"))?.bytes()?))
    }

    /// No clone can write after this.
    pub fn take_back(&self) -> Option<Slot> {
        lock(&self.0).take()
    }
}

/// `[rows, len]`, with zeros for rows that are short. tch's `from_slice` would wake torch's threads, which then spin.
pub(crate) fn from_rows(rows: &[&[f32]], len: usize) -> Result<Tensor> {
    let (buffer, slots) = Buffer::new(rows.len(), Some([1, 1, 1, len]), Element::F32, Memory::Fresh);
    for (row, mut slot) in rows.iter().zip(slots) {
        let values = row.iter().copied().chain(std::iter::repeat(0.0));
        slot.bytes()?.as_chunks_mut().0.iter_mut().zip(values).for_each(|(bytes, value)| *bytes = value.to_ne_bytes());
    }
    Ok(buffer.publish()?.f_view([rows.len() as i64, len as i64])?)
}

/// tch has no pinned `empty`, and pinning copies. But a non-blocking copy from the GPU lands in pinned
/// memory, and growing that tensor keeps its allocator, which also recycles safely.
pub(crate) fn empty_pinned(dimensions: &[i64], kind: Kind, device: Device) -> Result<Tensor> {
    let mut seed = Tensor::f_empty([0], (kind, device))?.f_to_device_(Device::Cpu, kind, true, true)?;
    Ok(seed.f_resize_(dimensions)?)
}

/// A fresh batch costs some 19,000 page faults with small pages, and 40 with huge ones.
fn prefer_huge_pages(start: *mut u8, len: usize) {
    let skipped = start.align_offset(HUGE_PAGE).min(len);
    let whole = (len - skipped) / HUGE_PAGE * HUGE_PAGE;
    #[cfg(target_os = "linux")]
    if whole > 0 {
        // SAFETY: the range lies within the tensor, and this advice leaves its contents alone.
        unsafe { libc::madvise(start.add(skipped).cast(), whole, libc::MADV_HUGEPAGE) };
    }
    let _ = whole;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_are_the_tensors_rows_and_hold_it_back() {
        let (buffer, mut slots) = Buffer::new(2, Some([1, 1, 1, 3]), Element::U8, Memory::Fresh);
        (7..).zip(&mut slots).for_each(|(value, slot)| slot.bytes().unwrap().fill(value));
        assert!(Buffer(buffer.0.clone()).publish().is_err());
        drop(slots);
        assert_eq!(Vec::<u8>::try_from(buffer.publish().unwrap().view([-1])).unwrap(), [7, 7, 7, 8, 8, 8]);
    }

    #[test]
    fn a_buffer_is_pinned_when_it_is_bound_for_a_gpu() {
        let device = Device::cuda_if_available();
        let memory = if device.is_cuda() { Memory::Pinned(device) } else { Memory::Fresh };
        let buffer = Buffer::new(2, Some([3, 4, 50, 60]), Element::F32, memory).0;
        let tensor = buffer.publish().unwrap();
        assert_eq!((tensor.size(), tensor.device()), (vec![2, 3, 4, 50, 60], Device::Cpu));
        assert!(!device.is_cuda() || tensor.is_pinned(device));
    }
}
