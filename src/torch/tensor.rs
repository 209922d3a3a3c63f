//! Arrays as tensors and back, in the same memory.
#![allow(unsafe_code)]

use std::sync::Mutex;

use tch::{Device, Kind, TchError, Tensor};

use crate::base::array::{Array, Dtype, Framework};
use crate::base::error::{Error, ErrorKind, Result};

const KINDS: [(Dtype, Kind); 13] = [
    (Dtype::Bool, Kind::Bool),
    (Dtype::U8, Kind::Uint8),
    (Dtype::I8, Kind::Int8),
    (Dtype::I16, Kind::Int16),
    (Dtype::I32, Kind::Int),
    (Dtype::I64, Kind::Int64),
    (Dtype::F16, Kind::Half),
    (Dtype::Bf16, Kind::BFloat16),
    (Dtype::F32, Kind::Float),
    (Dtype::F64, Kind::Double),
    (Dtype::ComplexF16, Kind::ComplexHalf),
    (Dtype::ComplexF32, Kind::ComplexFloat),
    (Dtype::ComplexF64, Kind::ComplexDouble),
];

impl From<Dtype> for Kind {
    fn from(dtype: Dtype) -> Self {
        KINDS.into_iter().find(|(own, _)| *own == dtype).expect("every type is listed").1
    }
}

impl TryFrom<Kind> for Dtype {
    type Error = Error;

    fn try_from(kind: Kind) -> Result<Self> {
        let found = KINDS.into_iter().find(|(_, own)| *own == kind).map(|(dtype, _)| dtype);
        found.ok_or_else(|| Error::argument(format!("a batch cannot hold tensors of the kind {kind:?}")))
    }
}

impl From<TchError> for Error {
    fn from(cause: TchError) -> Self {
        // The lines after the first are a C++ backtrace.
        let text = cause.to_string();
        Self::new(ErrorKind::Torch, text.lines().next().unwrap_or_default())
    }
}

impl Framework for Tensor {
    #[cfg(has_adopt)]
    fn from_array(array: Array) -> Result<Self> {
        adopt(array)
    }

    #[cfg(not(has_adopt))]
    fn from_array(array: Array) -> Result<Self> {
        // Unlike tch's constructors, this does not wake torch's threads, which would then spin.
        let tensor = Self::f_empty(sizes(array.shape()), (array.dtype().into(), Device::Cpu))?;
        if !array.bytes().is_empty() {
            // SAFETY: the tensor is new and contiguous, and has the array's size.
            unsafe { array.as_ptr().copy_to_nonoverlapping(tensor.data_ptr().cast(), array.bytes().len()) };
        }
        Ok(tensor)
    }

    fn to_array(&self) -> Result<Array> {
        let dtype = self.f_kind()?.try_into()?;
        let plain = self.f_detach()?.f_to_device(Device::Cpu)?.f_resolve_conj()?.f_resolve_neg()?.f_contiguous()?;
        let shape = plain.lengths()?;
        // SAFETY: the tensor is contiguous and in main memory, and keeps its storage alive.
        Ok(unsafe { Array::viewing(plain.data_ptr().cast(), &shape, dtype, Mutex::new(plain)) })
    }

    fn lengths(&self) -> Result<Vec<usize>> {
        Ok(self.size().into_iter().map(|len| len as usize).collect())
    }

    fn part(&self, dimension: usize, positions: std::ops::Range<usize>) -> Result<Array> {
        self.f_narrow(dimension as i64, positions.start as i64, positions.len() as i64)?.to_array()
    }
}

pub(super) fn sizes(shape: &[usize]) -> Vec<i64> {
    shape.iter().map(|&len| len as i64).collect()
}

/// The tensor holds the array until libtorch reports that no view or autograd node needs it. Without libtorch's headers
/// the build script leaves this out, and arrays are copied.
#[cfg(has_adopt)]
fn adopt(array: Array) -> Result<Tensor> {
    use std::ffi::c_void;

    use torch_sys::C_tensor;

    unsafe extern "C" {
        fn tch_video_adopt(
            data: *mut u8,
            sizes: *const i64,
            dimensions: usize,
            kind: usize,
            owner: *mut c_void,
            release: unsafe extern "C" fn(*mut c_void),
        ) -> *mut C_tensor;
    }

    unsafe extern "C" fn release(array: *mut c_void) {
        // SAFETY: this is the box that is given away below, and it comes back once.
        drop(unsafe { Box::from_raw(array.cast::<Array>()) });
    }

    let kind = KINDS.iter().position(|(dtype, _)| *dtype == array.dtype()).expect("every type is listed");
    let sizes = sizes(array.shape());
    let data = array.as_ptr();
    let owner = Box::into_raw(Box::new(array)).cast();
    // SAFETY: the array has these sizes, and lives until `release` is called.
    let tensor = unsafe { tch_video_adopt(data, sizes.as_ptr(), sizes.len(), kind, owner, release) };
    if tensor.is_null() {
        return Err(Error::new(ErrorKind::Torch, "libtorch cannot make a tensor of an array"));
    }
    // SAFETY: it is a new tensor on the heap, which is what `from_ptr` takes over.
    Ok(unsafe { Tensor::from_ptr(tensor) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_and_arrangement_comes_back_with_its_values() {
        let numbers = Tensor::arange(2400, (Kind::Int64, Device::Cpu)).remainder(2).view([2, 30, 40]);
        for (dtype, kind) in KINDS.into_iter().filter(|(dtype, _)| *dtype != Dtype::ComplexF16) {
            let whole = numbers.to_kind(kind);
            for tensor in [whole.transpose(0, 2), whole.get(1).get(3), whole.narrow(0, 0, 0), whole.conj()] {
                let array = tensor.to_array().unwrap();
                assert_eq!((array.dtype(), array.bytes().len()), (dtype, tensor.numel() * kind.elt_size_in_bytes()));
                let back = Tensor::from_array(array).unwrap();
                assert!(back.kind() == kind && back.equal(&tensor), "{kind:?}");
            }
        }
    }

    #[test]
    #[cfg(has_adopt)]
    fn memory_comes_back_only_when_views_and_autograd_have_let_go() {
        use crate::base::array::{Allocator, Recycler};

        let recycler = Recycler::new(1, usize::MAX);
        let empty = || Tensor::from_array(recycler.allocate(&[4, 1 << 18], Dtype::F32).unwrap()).unwrap();
        let batch = empty().fill_(2.0);
        let address = batch.data_ptr();
        let weight = Tensor::from(1.0f32).set_requires_grad(true);
        let loss = (batch.get(3) * &weight).mean(None);
        drop(batch);
        let other = empty().fill_(5.0);
        assert_ne!(other.data_ptr(), address);
        loss.backward();
        assert_eq!((weight.grad().double_value(&[]), empty().data_ptr()), (2.0, address));
    }
}
