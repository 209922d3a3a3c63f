//! Where arrays get their memory: afresh, or from arrays that nothing refers to any more.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, Weak};

use super::{Array, Dtype};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::process::{Generation, PerProcess};
use crate::base::shared_lock::lock_shared;

const CACHE_LINE: usize = 64;
const PAGE: usize = 4096;

/// A source of memory for arrays.
pub trait Allocator: Send + Sync {
    /// An array of arbitrary values, whose memory is its own.
    ///
    /// # Errors
    ///
    /// If there is no memory.
    fn allocate(&self, shape: &[usize], dtype: Dtype) -> Result<Array>;

    /// The memory that an array of this many bytes really takes. That is what counts against a budget.
    fn footprint(&self, bytes: usize) -> usize {
        bytes
    }
}

/// Memory that was zero at first, so that no array ever holds uninitialised bytes.
struct Block {
    allocation: NonNull<u8>,
    layout: Layout,
    start: *mut u8,
    len: usize,
}

// SAFETY: a block owns its memory, and has no method that touches it.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    fn new(len: usize) -> Result<Self> {
        let no_memory = || Error::new(ErrorKind::LimitExceeded, format!("there is no memory for {len} bytes"));
        // Aligned by hand: only then is this `calloc`, which takes the system's zero pages without writing them.
        let alignment = if len < PAGE { CACHE_LINE } else { PAGE };
        let layout = Layout::array::<u8>(len.saturating_add(alignment)).map_err(|_| no_memory())?;
        // SAFETY: the size is not zero.
        let allocation = NonNull::new(unsafe { alloc_zeroed(layout) }).ok_or_else(no_memory)?;
        let start = allocation.as_ptr().map_addr(|address| address.next_multiple_of(alignment));
        Ok(Self { allocation, layout, start, len })
    }

    /// A fresh batch costs some 19,000 page faults with small pages, and 40 with huge ones.
    #[cfg(target_os = "linux")]
    fn prefer_huge_pages(&self) {
        const HUGE_PAGE: usize = 2 << 20;
        let skipped = self.start.align_offset(HUGE_PAGE).min(self.len);
        let whole = (self.len - skipped) / HUGE_PAGE * HUGE_PAGE;
        if whole > 0 {
            // SAFETY: the range lies within the block, and this advice leaves its contents alone.
            unsafe { libc::madvise(self.start.add(skipped).cast(), whole, libc::MADV_HUGEPAGE) };
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: allocated in `new` with this layout.
        unsafe { dealloc(self.allocation.as_ptr(), self.layout) };
    }
}

/// Fresh memory.
pub(crate) struct Heap;

impl Allocator for Heap {
    fn allocate(&self, shape: &[usize], dtype: Dtype) -> Result<Array> {
        let block = Block::new(dtype.bytes_of(shape))?;
        #[cfg(target_os = "linux")]
        block.prefer_huge_pages();
        // SAFETY: the block is new, zeroed and large enough.
        Ok(unsafe { Array::owning(block.start, shape, dtype, block) })
    }
}

/// Keeps up to a number of idle blocks, since the system takes longer to zero fresh memory than we take to paint it.
///
/// They are not in huge pages: a block faults only once, and virtual machines hand free huge pages back to their host,
/// which makes that fault several times as dear.
#[derive(Clone)]
pub(crate) struct Recycler(Arc<Shelf>);

struct Shelf {
    stock: Mutex<Stock>,
    room: usize,
    largest_block: usize,
    generation: Generation,
}

#[derive(Default)]
struct Stock {
    /// The oldest first.
    idle: Vec<Block>,
    lent_bytes: usize,
    most_lent_bytes: usize,
}

impl Stock {
    /// Blocks whose size is no longer wanted must not pile up, so all together stay near the most that was ever in use.
    fn take_surplus(&mut self) -> Vec<Block> {
        let allowed = self.most_lent_bytes.saturating_add(self.most_lent_bytes / 4) - self.lent_bytes;
        let mut idle_bytes = 0;
        let is_kept = |block: &&Block| {
            idle_bytes += block.len;
            idle_bytes <= allowed
        };
        let kept = self.idle.iter().rev().take_while(is_kept).count();
        self.idle.drain(..self.idle.len() - kept).collect()
    }
}

/// Gives its block back, on whichever thread drops the last view.
struct Loan {
    block: Option<Block>,
    shelf: Weak<Shelf>,
}

impl Recycler {
    pub fn new(room: usize, largest_block: usize) -> Self {
        Self(Arc::new(Shelf { stock: Mutex::default(), room, largest_block, generation: Generation::current() }))
    }

    /// For the clips of lone readers. It is the process's, since a reader often gives one clip and is dropped.
    pub fn for_large_clips() -> &'static Self {
        static SHARED: PerProcess<Recycler> = PerProcess::new(|| Recycler::new(2, 128 << 20));
        &SHARED
    }
}

impl Allocator for Recycler {
    fn allocate(&self, shape: &[usize], dtype: Dtype) -> Result<Array> {
        let len = dtype.bytes_of(shape);
        // Even small batches are kept: as they come and go, they leave holes in the heap.
        if !(PAGE..=self.0.largest_block).contains(&len) {
            return Heap.allocate(shape, dtype);
        }
        let fits = |block: &Block| (len..=len.saturating_mul(2)).contains(&block.len);
        let idle = {
            let mut stock = lock_shared(&self.0.stock);
            let tightest = stock.idle.iter().enumerate().rev().filter(|(_, it)| fits(it)).min_by_key(|(_, it)| it.len);
            tightest.map(|(at, _)| at).map(|at| stock.idle.remove(at))
        };
        let is_fresh = idle.is_none();
        let block = idle.map_or_else(|| Block::new(len), Ok)?;
        let mut stock = lock_shared(&self.0.stock);
        stock.lent_bytes += block.len;
        stock.most_lent_bytes = stock.most_lent_bytes.max(stock.lent_bytes);
        let surplus = is_fresh.then(|| stock.take_surplus());
        // Freeing is slow, so it is done without the lock.
        drop(stock);
        drop(surplus);
        let start = block.start;
        let loan = Loan { block: Some(block), shelf: Arc::downgrade(&self.0) };
        // SAFETY: the block is large enough and initialised, and is on no shelf until the loan is dropped.
        Ok(unsafe { Array::owning(start, shape, dtype, loan) })
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        // In a forked child, the lock may be with a thread that is gone.
        let Some(shelf) = self.shelf.upgrade().filter(|shelf| shelf.generation == Generation::current()) else {
            return;
        };
        let mut stock = lock_shared(&shelf.stock);
        stock.lent_bytes -= self.block.as_ref().map_or(0, |block| block.len);
        stock.idle.extend(self.block.take());
        let surplus = (stock.idle.len() > shelf.room).then(|| stock.idle.remove(0));
        drop(stock);
        drop(surplus);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_comes_back_with_the_last_clone_and_outlives_its_recycler() {
        let recycler = Recycler::new(1, usize::MAX);
        let allocate = || recycler.allocate(&[2, PAGE], Dtype::U8).unwrap();
        let mut first = allocate();
        assert!(first.bytes().iter().all(|&byte| byte == 0));
        first.bytes_mut().unwrap().fill(7);
        let address = first.as_ptr();
        let clone = first.clone();
        drop(first);
        let other = allocate();
        assert_ne!(other.as_ptr(), address);
        drop(clone);
        let again = allocate();
        drop(recycler);
        assert_eq!((again.as_ptr(), again.bytes()), (address, &[7; 2 * PAGE][..]));
    }

    #[test]
    fn an_impossible_size_is_an_error() {
        assert_eq!(Heap.allocate(&[usize::MAX, 2], Dtype::F32).unwrap_err().kind(), ErrorKind::LimitExceeded);
    }
}
