//! Resamples one plane, eight output rows at a time.
//!
//! The vertical taps are summed first. The eight rows are then transposed, so that a horizontal
//! tap is one multiplication for all of them, whatever the filter, scale or direction.
//!
//! Nothing here uses closures: one that is not inlined would be compiled without the CPU's features.

use std::ops::Range;

use super::lanes::{CACHE_LINE, LANES, Lanes};
use super::picture::Plane;
use super::taps::Taps;

/// What `LANES` x `LANES` floats take.
const LINES_FOR_A_GROUP: usize = LANES * LANES * size_of::<f32>() / CACHE_LINE;

/// The vectors across that share the loading of a row's offset and weight.
const STRIP: usize = 4;

/// Buffers that a painter keeps between frames.
#[derive(Default)]
pub(super) struct Scratch {
    columns: Vec<[f32; LANES]>,
    /// For each tap and row: the source row's offset from the first, and its weight.
    sources: Vec<([usize; LANES], [f32; LANES])>,
}

/// Writes output rows `top..top + LANES` into `rows`, each `across.starts().len()` long.
/// The plane is at least `LANES` wide.
///
/// Meanwhile it prefetches the memory at `soon_written`, since storing a clip would otherwise mostly wait for that.
#[inline(always)]
pub(super) fn block<L: Lanes, const BYTES: usize>(
    lanes: L,
    plane: &Plane,
    [across, down]: &[Taps; 2],
    top: usize,
    scratch: &mut Scratch,
    rows: &mut [f32],
    soon_written: Range<*const u8>,
) {
    let width = plane.size[0];
    let row_len = across.starts().len();
    // What the unchecked accesses below rely on.
    assert!(width >= LANES && across.span().end <= width && rows.len() == LANES * row_len);
    assert!(plane.row(down.span().end - 1).len() / BYTES >= width);
    let data = plane.address_of_row(0);

    scratch.sources.resize(down.count(), Default::default());
    for (tap, (offsets, weights)) in scratch.sources.iter_mut().enumerate() {
        for row in 0..LANES {
            offsets[row] = plane.address_of_row(down.starts()[top + row] + tap).addr() - data.addr();
            weights[row] = down.weights()[(top + row) * down.count() + tap];
        }
    }
    let span = across.span();
    if across.is_copy() && span.len() >= LANES {
        for x in span.clone().step_by(LANES) {
            let x = x.min(span.end - LANES);
            // SAFETY: the rows and the columns are within the plane, as asserted.
            let sums = unsafe { sum_down::<L, BYTES>(lanes, data, &scratch.sources, x) };
            store_rows(lanes, sums, rows, row_len, x - span.start);
        }
        return;
    }

    scratch.columns.resize(scratch.columns.len().max(width), [0.0; LANES]);
    let mut x = span.start;
    while x + STRIP * LANES <= span.end {
        // SAFETY: as above.
        let strip = unsafe { sum_strip_down::<L, BYTES>(lanes, data, &scratch.sources, x) };
        for sums in strip {
            store_columns(lanes, sums, &mut scratch.columns[x..x + LANES]);
            x += LANES;
        }
    }
    for x in (x..span.end).step_by(LANES) {
        let x = x.min(width - LANES);
        // SAFETY: as above.
        let sums = unsafe { sum_down::<L, BYTES>(lanes, data, &scratch.sources, x) };
        store_columns(lanes, sums, &mut scratch.columns[x..x + LANES]);
    }
    let groups =
        across.starts().as_chunks::<LANES>().0.iter().zip(across.weights().chunks_exact(LANES * across.count()));
    for (group, (starts, weights)) in groups.enumerate() {
        // A few lines at a time, or the prefetches themselves would wait.
        for line in 0..LINES_FOR_A_GROUP {
            let address = soon_written.start.wrapping_add((group * LINES_FOR_A_GROUP + line) * CACHE_LINE);
            lanes.prefetch(address.min(soon_written.end));
        }
        let mut sums = [lanes.splat(0.0); LANES];
        for tap in 0..across.count() {
            for output in 0..LANES {
                // SAFETY: every tap lies in `span`, which `columns` covers.
                let column = unsafe { scratch.columns.get_unchecked(starts[output] + tap) };
                // SAFETY: each output has `count` weights.
                let weight = unsafe { weights.get_unchecked(output * across.count() + tap) };
                sums[output] = lanes.mul_add(lanes.load(column), lanes.splat(*weight), sums[output]);
            }
        }
        store_rows(lanes, lanes.transpose(sums), rows, row_len, group * LANES);
    }
}

/// # Safety
///
/// `data` holds `LANES` samples from column `x` of every source row.
#[inline(always)]
unsafe fn sum_down<L: Lanes, const BYTES: usize>(
    lanes: L,
    data: *const u8,
    sources: &[([usize; LANES], [f32; LANES])],
    x: usize,
) -> [L::Vector; LANES] {
    let mut sums = [lanes.splat(0.0); LANES];
    for (offsets, weights) in sources {
        for row in 0..LANES {
            // SAFETY: guaranteed by the caller.
            let samples = unsafe { load_samples::<L, BYTES>(lanes, data, offsets[row], x) };
            sums[row] = lanes.mul_add(samples, lanes.splat(weights[row]), sums[row]);
        }
    }
    sums
}

/// As [`sum_down`], for `STRIP` vectors side by side. Two rows at a time fit in the registers.
///
/// # Safety
///
/// `data` holds `STRIP * LANES` samples from column `x` of every source row.
#[inline(always)]
unsafe fn sum_strip_down<L: Lanes, const BYTES: usize>(
    lanes: L,
    data: *const u8,
    sources: &[([usize; LANES], [f32; LANES])],
    x: usize,
) -> [[L::Vector; LANES]; STRIP] {
    let mut strip = [[lanes.splat(0.0); LANES]; STRIP];
    for pair in 0..LANES / 2 {
        let mut sums = [[lanes.splat(0.0); STRIP]; 2];
        for (offsets, weights) in sources {
            for (row, row_sums) in (2 * pair..).zip(&mut sums) {
                let weight = lanes.splat(weights[row]);
                for (vector, sum) in row_sums.iter_mut().enumerate() {
                    // SAFETY: guaranteed by the caller.
                    let samples = unsafe { load_samples::<L, BYTES>(lanes, data, offsets[row], x + vector * LANES) };
                    *sum = lanes.mul_add(samples, weight, *sum);
                }
            }
        }
        for (vector, rows) in strip.iter_mut().enumerate() {
            rows[2 * pair] = sums[0][vector];
            rows[2 * pair + 1] = sums[1][vector];
        }
    }
    strip
}

/// # Safety
///
/// `data` holds `LANES` samples from column `x` of the row at this offset.
#[inline(always)]
unsafe fn load_samples<L: Lanes, const BYTES: usize>(
    lanes: L,
    data: *const u8,
    row_offset: usize,
    x: usize,
) -> L::Vector {
    // SAFETY: guaranteed by the caller. Byte arrays need no alignment.
    unsafe {
        let first = data.add(row_offset).add(x * BYTES);
        if BYTES == 1 { lanes.load_u8(&*first.cast()) } else { lanes.load_u16(&*first.cast()) }
    }
}

#[inline(always)]
fn store_columns<L: Lanes>(lanes: L, rows: [L::Vector; LANES], stored: &mut [[f32; LANES]]) {
    let columns = lanes.transpose(rows);
    for column in 0..LANES {
        stored[column] = lanes.to_f32(columns[column]);
    }
}

#[inline(always)]
fn store_rows<L: Lanes>(lanes: L, vectors: [L::Vector; LANES], rows: &mut [f32], row_len: usize, x: usize) {
    assert!(x + LANES <= row_len && rows.len() == LANES * row_len);
    for (row, vector) in vectors.into_iter().enumerate() {
        // SAFETY: within `rows`, as asserted.
        unsafe { rows.as_mut_ptr().add(row * row_len + x).cast::<[f32; LANES]>().write(lanes.to_f32(vector)) };
    }
}
