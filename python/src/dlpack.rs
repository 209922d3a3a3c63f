//! Arrays to and from any framework, by DLPack and without a copy.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};

use pyo3::exceptions::{PyBufferError, PyTypeError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use tch_video::engine::{self, Dtype};

use crate::errors::Raising;

const CPU: Device = Device { kind: 1, number: 0 };
/// Each with DLPack's code for its kind, and NumPy's name.
const DTYPES: [(Dtype, u8, &str); 13] = [
    (Dtype::Bool, 6, "bool"),
    (Dtype::U8, 1, "uint8"),
    (Dtype::I8, 0, "int8"),
    (Dtype::I16, 0, "int16"),
    (Dtype::I32, 0, "int32"),
    (Dtype::I64, 0, "int64"),
    (Dtype::F16, 2, "float16"),
    (Dtype::Bf16, 4, "bfloat16"),
    (Dtype::F32, 2, "float32"),
    (Dtype::F64, 2, "float64"),
    (Dtype::ComplexF16, 5, "complex32"),
    (Dtype::ComplexF32, 5, "complex64"),
    (Dtype::ComplexF64, 5, "complex128"),
];

#[repr(C)]
#[derive(Clone, Copy)]
struct Device {
    kind: i32,
    number: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
struct ElementType {
    code: u8,
    bits: u8,
    lanes: u16,
}

#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device: Device,
    dimensions: i32,
    element: ElementType,
    shape: *mut i64,
    /// In elements. Null means row-major order.
    strides: *mut i64,
    byte_offset: u64,
}

type Deleter<M> = Option<unsafe extern "C" fn(*mut M)>;

/// `DLManagedTensor`, from before version 1. NumPy takes such an array to be read-only.
#[repr(C)]
struct Unversioned {
    tensor: Tensor,
    context: *mut c_void,
    deleter: Deleter<Self>,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: Deleter<Self>,
    flags: u64,
    tensor: Tensor,
}

trait Managed: Sized + 'static {
    /// Of its capsule, before and after a consumer has taken it.
    const NAME: &CStr;
    const USED_NAME: &CStr;

    fn new(tensor: Tensor, deleter: Deleter<Self>) -> Self;
    fn deleter(&self) -> Deleter<Self>;
    /// `None` for a later major version, whose layout may be another.
    fn tensor(&self) -> Option<&Tensor>;
}

impl Managed for Unversioned {
    const NAME: &CStr = c"dltensor";
    const USED_NAME: &CStr = c"used_dltensor";

    fn new(tensor: Tensor, deleter: Deleter<Self>) -> Self {
        Self { tensor, context: std::ptr::null_mut(), deleter }
    }

    fn deleter(&self) -> Deleter<Self> {
        self.deleter
    }

    fn tensor(&self) -> Option<&Tensor> {
        Some(&self.tensor)
    }
}

impl Managed for Versioned {
    const NAME: &CStr = c"dltensor_versioned";
    const USED_NAME: &CStr = c"used_dltensor_versioned";

    fn new(tensor: Tensor, deleter: Deleter<Self>) -> Self {
        Self { version: [1, 0], context: std::ptr::null_mut(), deleter, flags: 0, tensor }
    }

    fn deleter(&self) -> Deleter<Self> {
        self.deleter
    }

    fn tensor(&self) -> Option<&Tensor> {
        (self.version[0] == 1).then_some(&self.tensor)
    }
}

/// It starts with the managed tensor, so a pointer to that is one to this.
#[repr(C)]
struct Exported<M> {
    managed: M,
    _shape: Vec<i64>,
    _strides: Vec<i64>,
    _array: engine::Array,
}

/// Another library's tensor, which is given back when this is dropped.
struct Imported<M: Managed>(*mut M);

// SAFETY: DLPack's deleters may be called from any thread, and nothing else is done with the pointer.
unsafe impl<M: Managed> Send for Imported<M> {}
// SAFETY: as above.
unsafe impl<M: Managed> Sync for Imported<M> {}

impl<M: Managed> Drop for Imported<M> {
    fn drop(&mut self) {
        // SAFETY: the tensor was taken from its capsule, so it is ours to delete, once.
        if let Some(delete) = unsafe { (*self.0).deleter() } {
            // SAFETY: as above.
            unsafe { delete(self.0) };
        }
    }
}

/// One of the engine's arrays. `torch.from_dlpack` and its kin take it.
#[pyclass(frozen, module = "tch_video._native")]
pub struct Array(pub engine::Array);

#[pymethods]
impl Array {
    /// A view of an array that is in main memory and in row-major order.
    #[staticmethod]
    fn from_dlpack(values: &Bound<PyAny>) -> PyResult<Self> {
        let py = values.py();
        let arguments = PyDict::new(py);
        arguments.set_item("max_version", (1, 0))?;
        let capsule = match values.call_method("__dlpack__", (), Some(&arguments)) {
            Err(error) if error.is_instance_of::<PyTypeError>(py) => values.call_method0("__dlpack__")?,
            capsule => capsule?,
        };
        // SAFETY: it takes any object.
        let is_versioned = unsafe { ffi::PyCapsule_IsValid(capsule.as_ptr(), Versioned::NAME.as_ptr()) } != 0;
        if is_versioned { import::<Versioned>(&capsule) } else { import::<Unversioned>(&capsule) }.map(Self)
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.shape())
    }

    #[getter]
    fn dtype(&self) -> &'static str {
        DTYPES.iter().find(|(dtype, ..)| *dtype == self.0.dtype()).map_or("unknown", |(.., name)| name)
    }

    fn __dlpack_device__(&self) -> (i32, i32) {
        (CPU.kind, CPU.number)
    }

    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<Bound<PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if stream.is_some() || dl_device.is_some_and(|device| device != self.__dlpack_device__()) {
            return Err(PyBufferError::new_err("the array is in main memory"));
        }
        let mut array = self.0.clone();
        if copy == Some(true) {
            array.bytes_mut().raising(py)?;
        }
        match max_version {
            Some((1.., _)) => export::<Versioned>(py, array),
            _ => export::<Unversioned>(py, array),
        }
    }

    fn __repr__(&self) -> String {
        format!("Array(shape={:?}, dtype={})", self.0.shape(), self.dtype())
    }
}

fn element_type(dtype: Dtype) -> Option<ElementType> {
    let (_, code, _) = DTYPES.into_iter().find(|(own, ..)| *own == dtype)?;
    Some(ElementType { code, bits: 8 * dtype.bytes() as u8, lanes: 1 })
}

fn row_major_strides(shape: &[i64]) -> Vec<i64> {
    (0..shape.len()).map(|dimension| shape[dimension + 1..].iter().product()).collect()
}

fn export<M: Managed>(py: Python, array: engine::Array) -> PyResult<Bound<PyAny>> {
    unsafe extern "C" fn delete<M>(managed: *mut M) {
        // SAFETY: this is the box that is given away below, and it comes back once.
        drop(unsafe { Box::from_raw(managed.cast::<Exported<M>>()) });
    }

    unsafe extern "C" fn delete_unless_taken<M: Managed>(capsule: *mut ffi::PyObject) {
        // SAFETY: a consumer renames the capsule, so under its first name it still owns its pointer.
        unsafe {
            if ffi::PyCapsule_IsValid(capsule, M::NAME.as_ptr()) != 0 {
                delete::<M>(ffi::PyCapsule_GetPointer(capsule, M::NAME.as_ptr()).cast());
            }
        }
    }

    let mut shape: Vec<i64> = array.shape().iter().map(|&len| len as i64).collect();
    let mut strides = row_major_strides(&shape);
    let tensor = Tensor {
        data: array.as_ptr().cast(),
        device: CPU,
        dimensions: shape.len() as i32,
        element: element_type(array.dtype()).ok_or_else(|| PyBufferError::new_err("DLPack lacks the array's type"))?,
        shape: shape.as_mut_ptr(),
        strides: strides.as_mut_ptr(),
        byte_offset: 0,
    };
    let exported =
        Exported { managed: M::new(tensor, Some(delete::<M>)), _shape: shape, _strides: strides, _array: array };
    let pointer = Box::into_raw(Box::new(exported)).cast();
    // SAFETY: the name is static, and the result is a new reference or null.
    unsafe {
        Bound::from_owned_ptr_or_err(py, ffi::PyCapsule_New(pointer, M::NAME.as_ptr(), Some(delete_unless_taken::<M>)))
    }
}

fn import<M: Managed>(capsule: &Bound<PyAny>) -> PyResult<engine::Array> {
    // SAFETY: it takes any object, and gives null with an exception for all but a capsule of this name.
    let managed: *mut M = unsafe { ffi::PyCapsule_GetPointer(capsule.as_ptr(), M::NAME.as_ptr()) }.cast();
    if managed.is_null() {
        return Err(PyErr::fetch(capsule.py()));
    }
    // SAFETY: it is a capsule, and the name is static.
    unsafe { ffi::PyCapsule_SetName(capsule.as_ptr(), M::USED_NAME.as_ptr()) };
    let owner = Imported(managed);
    // SAFETY: by DLPack's contract, a capsule of this name holds such a tensor, which lives until it is deleted.
    let tensor =
        unsafe { &*managed }.tensor().ok_or_else(|| PyBufferError::new_err("the array is of a later DLPack"))?;
    let numbers = |start: *mut i64| {
        // SAFETY: the shape and the strides have a number for each dimension.
        (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start, tensor.dimensions as usize) })
    };
    let lengths = numbers(tensor.shape).unwrap_or_default();
    let is_row_major = numbers(tensor.strides).is_none_or(|strides| {
        let mut steps = lengths.iter().zip(strides).zip(row_major_strides(lengths));
        lengths.contains(&0) || steps.all(|((&len, &stride), wanted)| len == 1 || stride == wanted)
    });
    // Pinned memory is main memory too.
    if !matches!(tensor.device.kind, 1 | 3) || !is_row_major {
        return Err(PyBufferError::new_err("the array must be contiguous, and in main memory"));
    }
    let dtype = DTYPES.into_iter().map(|(dtype, ..)| dtype).find(|&dtype| element_type(dtype) == Some(tensor.element));
    let dtype = dtype.ok_or_else(|| {
        PyBufferError::new_err(
            "a batch holds booleans, bytes, signed integers, floats or complex numbers, and no other type",
        )
    })?;
    let shape: Vec<usize> = lengths.iter().map(|&len| len as usize).collect();
    let start = tensor.data.cast::<u8>().wrapping_add(tensor.byte_offset as usize);
    // SAFETY: the elements lie end to end in main memory, and the owner keeps them.
    Ok(unsafe { engine::Array::viewing(start, &shape, dtype, owner) })
}
