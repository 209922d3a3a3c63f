//! A tensor that nobody can see yet, split into slots that threads fill.
#![allow(unsafe_code)]

mod recycle;

use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex, PoisonError};

use tch::{Device, Kind, Tensor};

pub(crate) use recycle::Recycler;

use crate::error::{Error, ErrorKind, Result};
use crate::transform::Element;

const HUGE_PAGE: usize = 2 << 20;

/// Where a buffer's memory comes from.
#[derive(Clone, Copy)]
pub(crate) enum Memory<'a> {
    Fresh,
    Recycled(&'a Recycler),
    /// For copying to this CUDA device.
    Pinned(Device),
}

/// The mutex only makes the tensor shareable; the slots are written without it.
type Shared = Arc<Mutex<Tensor>>;

pub(crate) struct Buffer(Shared);

/// The memory at one index of a buffer's first dimension.
pub(crate) struct Slot {
    _keeps_alive: Shared,
    start: *mut MaybeUninit<u8>,
    len: usize,
}

// SAFETY: a slot is the only way to its bytes, and keeps them alive.
unsafe impl Send for Slot {}

impl Buffer {
    /// A tensor of shape `[slots, ..shape]`.
    pub fn new(slots: usize, shape: [usize; 4], element: Element, memory: Memory) -> Result<(Self, Vec<Slot>)> {
        let kind = match element {
            Element::U8 => Kind::Uint8,
            Element::F16 => Kind::Half,
            Element::Bf16 => Kind::BFloat16,
            Element::F32 => Kind::Float,
        };
        let dimensions: Vec<i64> = [slots].iter().chain(&shape).map(|&len| len as i64).collect();
        let len = shape.iter().product::<usize>() * element.bytes();
        let special = match memory {
            Memory::Fresh => None,
            Memory::Recycled(recycler) => recycler.empty(&dimensions, kind)?,
            Memory::Pinned(device) => Some(empty_pinned(&dimensions, kind, device)?),
        };
        let fresh = || {
            Tensor::f_empty(&dimensions, (kind, Device::Cpu))
                .inspect(|it| prefer_huge_pages(it.data_ptr().cast(), slots * len))
        };
        let tensor = special.map_or_else(fresh, Ok)?;
        let start = tensor.data_ptr().cast::<MaybeUninit<u8>>();
        let shared = Arc::new(Mutex::new(tensor));
        let slot = |number: usize| Slot { _keeps_alive: shared.clone(), start: start.wrapping_add(number * len), len };
        Ok((Self(shared.clone()), (0..slots).map(slot).collect()))
    }

    /// The tensor, once every slot is dropped. A slot that was not filled holds arbitrary values.
    pub fn publish(self) -> Result<Tensor> {
        let tensor =
            Arc::into_inner(self.0).ok_or_else(|| Error::new(ErrorKind::Panicked, "a batch is still being written"))?;
        Ok(tensor.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Slot {
    pub fn bytes(&mut self) -> &mut [MaybeUninit<u8>] {
        // SAFETY: slots are disjoint parts of a contiguous tensor, which is unpublished while any exists.
        if self.len == 0 { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(self.start, self.len) } }
    }
}

/// tch has no pinned `empty`, and pinning copies. But a non-blocking copy from the GPU lands in pinned
/// memory, and growing that tensor keeps its allocator, which also recycles safely.
pub(crate) fn empty_pinned(dimensions: &[i64], kind: Kind, device: Device) -> Result<Tensor> {
    let mut seed = Tensor::f_empty([0], (kind, device))?.f_to_device_(Device::Cpu, kind, true, true)?;
    Ok(seed.f_resize_(dimensions)?)
}

/// A fresh batch costs some 19,000 page faults with small pages, and 40 with huge ones.
fn prefer_huge_pages(start: *mut MaybeUninit<u8>, len: usize) {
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
        let (buffer, mut slots) = Buffer::new(2, [1, 1, 1, 3], Element::U8, Memory::Fresh).unwrap();
        (7..).zip(&mut slots).for_each(|(value, slot)| slot.bytes().fill(MaybeUninit::new(value)));
        assert!(Buffer(buffer.0.clone()).publish().is_err());
        drop(slots);
        assert_eq!(Vec::<u8>::try_from(buffer.publish().unwrap().view([-1])).unwrap(), [7, 7, 7, 8, 8, 8]);
    }

    #[test]
    fn a_buffer_is_pinned_when_it_is_bound_for_a_gpu() {
        let device = Device::cuda_if_available();
        let memory = if device.is_cuda() { Memory::Pinned(device) } else { Memory::Fresh };
        let tensor =
            Buffer::new(2, [3, 4, 50, 60], Element::F32, memory).map(|(buffer, _)| buffer).unwrap().publish().unwrap();
        assert_eq!((tensor.size(), tensor.device()), (vec![2, 3, 4, 50, 60], Device::Cpu));
        assert!(!device.is_cuda() || tensor.is_pinned(device));
    }
}
