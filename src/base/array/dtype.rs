//! The types of an array's elements.

/// The type of an [`Array`](super::Array)'s elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Dtype {
    Bool,
    U8,
    I8,
    I16,
    I32,
    I64,
    F16,
    Bf16,
    F32,
    F64,
    ComplexF16,
    ComplexF32,
    ComplexF64,
}

impl Dtype {
    /// The size of one element.
    pub fn bytes(self) -> usize {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::I16 | Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::F32 | Self::ComplexF16 => 4,
            Self::I64 | Self::F64 | Self::ComplexF32 => 8,
            Self::ComplexF64 => 16,
        }
    }

    /// The size of an array. It saturates, at a size that no allocator gives.
    pub(crate) fn bytes_of(self, shape: &[usize]) -> usize {
        shape.iter().fold(self.bytes(), |bytes, &len| bytes.saturating_mul(len))
    }
}

/// A Rust type that an array can hold.
pub trait Scalar: bytemuck::NoUninit + bytemuck::CheckedBitPattern {
    /// Its name among the types of arrays.
    const DTYPE: Dtype;
}

macro_rules! scalars {
    ($($type:ty: $dtype:ident),*) => {$(
        impl Scalar for $type {
            const DTYPE: Dtype = Dtype::$dtype;
        }
    )*};
}

scalars!(bool: Bool, u8: U8, i8: I8, i16: I16, i32: I32, i64: I64, f32: F32, f64: F64);
