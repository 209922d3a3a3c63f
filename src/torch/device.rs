//! Delivers batches to a device. For a GPU they are made in pinned memory, and copied without blocking.
#![allow(unsafe_code)]

use std::sync::{Arc, Mutex};

use tch::{Cuda, Device, Kind, Tensor};

use super::tensor::sizes;
use super::{Batch, ClipDatasetBuilder};
use crate::base::array::{Allocator, Array, Destination, Dtype, Framework};
use crate::base::error::{Error, ErrorKind, Result, require};
use crate::base::parallel::lock;

impl ClipDatasetBuilder {
    /// Where batches are delivered. To a CUDA device they go from pinned memory, without blocking.
    pub fn device(self, device: Device) -> Self {
        self.destination(check_device(device).map(|()| device))
    }
}

impl Batch {
    /// Moves every tensor, those of all views included. The builder's [`device`](ClipDatasetBuilder::device) is faster
    /// for a GPU, since it copies from pinned memory.
    ///
    /// # Errors
    ///
    /// If libtorch cannot use the device.
    pub fn to_device(self, device: Device) -> Result<Self> {
        self.convert(&|tensor| Ok(tensor.f_to_device(device)?))
    }
}

impl Destination<Tensor> for Device {
    fn allocator(&self) -> Option<Arc<dyn Allocator>> {
        self.is_cuda().then(|| Arc::new(Pinned(*self)) as _)
    }

    fn deliver(&self, array: Array) -> Result<Tensor> {
        if !self.is_cuda() {
            return Ok(Tensor::from_array(array)?.f_to_device(*self)?);
        }
        // Only copies from pinned memory are safe to leave running.
        let pinned = Pinned(*self).tensor_of(array)?;
        Ok(pinned.f_to_device_(*self, pinned.f_kind()?, true, false)?)
    }
}

/// libtorch's own pool of memory for copying to this device. It alone knows when a copy is done with a block.
struct Pinned(Device);

struct PinnedBlock(Mutex<Tensor>);

impl Pinned {
    /// The block itself, so that libtorch keeps it back until a copy from it has ended.
    fn tensor_of(&self, array: Array) -> Result<Tensor> {
        match array.owner() {
            Some(PinnedBlock(tensor)) => Ok(lock(tensor).f_view(&sizes(array.shape())[..])?),
            None => self.tensor_of(array.copied(self)?),
        }
    }
}

impl Allocator for Pinned {
    fn allocate(&self, shape: &[usize], dtype: Dtype) -> Result<Array> {
        // tch has no pinned `empty`, and pinning copies. But a non-blocking copy from the GPU lands in pinned memory,
        // and growing that tensor keeps its allocator.
        let kind = Kind::from(dtype);
        let mut seed = Tensor::f_empty([0], (kind, self.0))?.f_to_device_(Device::Cpu, kind, true, true)?;
        let tensor = seed.f_resize_(sizes(shape))?;
        // SAFETY: the tensor is new, contiguous and of this size. Its pages are mapped by the driver, and hold zeros
        // or an earlier tensor's values.
        Ok(unsafe { Array::owning(tensor.data_ptr().cast(), shape, dtype, PinnedBlock(Mutex::new(tensor))) })
    }

    fn footprint(&self, bytes: usize) -> usize {
        bytes.checked_next_power_of_two().unwrap_or(usize::MAX)
    }
}

fn check_device(device: Device) -> Result<()> {
    let Device::Cuda(number) = device else { return Ok(()) };
    match Cuda::device_count() as usize {
        0 => Err(Error::new(
            ErrorKind::Unsupported,
            "CUDA is not available: there is no GPU, libtorch was built for the CPU only, or the linker dropped \
             libtorch_cuda, which the build.rs in tch-video's docs/setup.md prevents",
        )),
        count => {
            require!(number < count, "there is no CUDA device {number}: this machine has {count}");
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::array::Stack;

    /// Without a GPU, libtorch gives plain memory by the same calls.
    #[test]
    fn a_batch_for_a_gpu_is_sent_from_the_block_that_it_was_made_in() {
        let device = Device::cuda_if_available();
        let stack = Stack::new(2, Arc::new(Pinned(device)), usize::MAX);
        let row = |row: usize| stack.place(row, Array::from_slice(&[row as f32; 75]).unwrap()).unwrap();
        let rows = vec![row(0), row(1)];
        let address = rows[0].as_ptr();
        assert_eq!(stack.footprint(), 1024);
        let tensor = Pinned(device).tensor_of(stack.gather(rows).unwrap()).unwrap();
        assert_eq!(tensor.data_ptr().cast(), address);
        assert!(tensor.equal(&Tensor::from_slice(&[0.0f32, 1.0]).view([2, 1]).expand([2, 75], false)));
        assert!(!device.is_cuda() || tensor.is_pinned(device));

        let labels = Pinned(device).tensor_of(Array::from_slice(&[4i64, 2]).unwrap()).unwrap();
        assert!(labels.equal(&Tensor::from_slice(&[4i64, 2])));
        assert!(!device.is_cuda() || labels.is_pinned(device));
    }
}
