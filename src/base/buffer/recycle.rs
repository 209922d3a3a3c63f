//! Tensor memory that is used again once libtorch reports that nothing refers to it any more.
//!
//! The kernel zeroes fresh memory, which takes longer than painting it. Without libtorch's headers
//! the build script leaves the C++ part out, and every batch is then allocated afresh.

use std::alloc::{Layout, alloc, dealloc};
use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::{Arc, LazyLock, Mutex, Weak};

use tch::{Device, Kind, Tensor};

use crate::base::error::Result;
use crate::base::parallel::lock;

/// Even small batches are kept: as they come and go, the allocator's aligned blocks leave holes in the heap.
const SMALLEST_BLOCK: usize = ALIGNMENT;
const ALIGNMENT: usize = 4096;

struct Block {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: a block owns its memory.
unsafe impl Send for Block {}

impl Block {
    /// Not in huge pages: a block faults only once, and virtual machines hand free huge pages back to
    /// their host, which makes that fault several times as dear.
    fn new(len: usize) -> Option<Self> {
        let layout = Layout::from_size_align(len.max(1), ALIGNMENT).ok()?;
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc(layout) })?;
        Some(Self { start, layout })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: allocated in `new` with this layout.
        unsafe { dealloc(self.start.as_ptr(), self.layout) };
    }
}

/// Keeps up to a number of idle blocks. Those still in use when it is dropped are freed later.
#[derive(Clone)]
pub(crate) struct Recycler(Arc<Shelf>);

struct Shelf {
    idle: Mutex<Vec<Block>>,
    room: usize,
    largest_block: usize,
}

/// What a tensor's storage holds.
struct Loan {
    block: Block,
    shelf: Weak<Shelf>,
}

impl Recycler {
    pub fn new(room: usize, largest_block: usize) -> Self {
        Self(Arc::new(Shelf { idle: Mutex::default(), room, largest_block }))
    }

    /// For the clips of lone readers. It is the process's, since a reader often gives one clip and is dropped.
    pub fn for_large_clips() -> Self {
        static SHARED: LazyLock<Recycler> = LazyLock::new(|| Recycler::new(2, 128 << 20));
        SHARED.clone()
    }

    /// An uninitialised tensor; `None` where plain allocation should be used.
    pub(super) fn empty(&self, dimensions: &[i64], kind: Kind) -> Result<Option<Tensor>> {
        let len = dimensions.iter().product::<i64>() as usize * kind.elt_size_in_bytes();
        if !cfg!(has_adopt) || !(SMALLEST_BLOCK..=self.0.largest_block).contains(&len) {
            return Ok(None);
        }
        let like = Tensor::f_empty([0], (kind, Device::Cpu))?;
        let idle = {
            let mut idle = lock(&self.0.idle);
            let fitting = idle.iter().rposition(|block| (len..=2 * len).contains(&block.layout.size()));
            fitting.map(|at| idle.remove(at))
        };
        let loan =
            idle.or_else(|| Block::new(len)).map(|block| Box::new(Loan { block, shelf: Arc::downgrade(&self.0) }));
        Ok(loan.and_then(|loan| adopt(loan, dimensions, &like)))
    }
}

#[cfg(has_adopt)]
fn adopt(loan: Box<Loan>, dimensions: &[i64], like: &Tensor) -> Option<Tensor> {
    use torch_sys::C_tensor;
    unsafe extern "C" {
        fn tch_video_adopt(
            data: *mut u8,
            sizes: *const i64,
            dimensions: usize,
            like: *const C_tensor,
            owner: *mut c_void,
            release: unsafe extern "C" fn(*mut c_void),
        ) -> *mut C_tensor;
    }
    let data = loan.block.start.as_ptr();
    // SAFETY: the block is large enough for these dimensions, and lives until `release` is called.
    // The result is a new tensor on the heap, which is what `from_ptr` takes over.
    unsafe {
        let tensor = tch_video_adopt(
            data,
            dimensions.as_ptr(),
            dimensions.len(),
            like.as_ptr(),
            Box::into_raw(loan).cast(),
            release,
        );
        (!tensor.is_null()).then(|| Tensor::from_ptr(tensor))
    }
}

#[cfg(not(has_adopt))]
fn adopt(_: Box<Loan>, _: &[i64], _: &Tensor) -> Option<Tensor> {
    let _ = release;
    None
}

/// Runs on whichever thread drops the last view.
unsafe extern "C" fn release(loan: *mut c_void) {
    // SAFETY: this is the box given away in `adopt`, and it comes back once.
    let Loan { block, shelf } = *unsafe { Box::from_raw(loan.cast::<Loan>()) };
    if let Some(shelf) = shelf.upgrade() {
        let mut idle = lock(&shelf.idle);
        idle.push(block);
        if idle.len() > shelf.room {
            idle.remove(0);
        }
    }
}

#[cfg(all(test, has_adopt))]
mod tests {
    use super::*;

    #[test]
    fn memory_comes_back_only_when_views_and_autograd_have_let_go() {
        let recycler = Recycler::new(1, usize::MAX);
        let (empty, idle) =
            (|| recycler.empty(&[4, 1 << 18], Kind::Float).unwrap().unwrap(), || recycler.0.idle.lock().unwrap().len());
        let batch = empty().fill_(2.0);
        let (address, view) = (batch.data_ptr(), batch.get(3));
        let weight = Tensor::from(1.0f32).set_requires_grad(true);
        let loss = (&batch * &weight).mean(None);
        drop(batch);
        drop(view);
        assert_eq!(idle(), 0);
        loss.backward();
        assert_eq!((weight.grad().double_value(&[]), idle()), (2.0, 1));

        let mut survivor = empty();
        assert_eq!(survivor.data_ptr(), address);
        drop(recycler);
        assert_eq!(survivor.fill_(1.0).mean(None).double_value(&[]), 1.0);
    }
}
