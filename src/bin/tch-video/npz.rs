//! NumPy's `.npz` format. tch's own writer has no booleans, and stops at 4 GB.

use std::io::{Seek, Write};

use anyhow::{Result, bail};
use tch_video::tch::{Kind, Tensor};
use zip::write::FileOptions;
use zip::{CompressionMethod, ZipWriter};

pub fn write(file: impl Write + Seek, arrays: &[(&str, Tensor)]) -> Result<()> {
    const ELEMENTS_AT_A_TIME: i64 = 1 << 20;
    let mut archive = ZipWriter::new(file);
    for (name, array) in arrays {
        let (flat, element_bytes) = (array.f_reshape([-1])?, array.kind().elt_size_in_bytes());
        let is_large = flat.numel() * element_bytes > 1 << 31;
        archive.start_file(
            format!("{name}.npy"),
            FileOptions::default().compression_method(CompressionMethod::Stored).large_file(is_large),
        )?;
        archive.write_all(&header(array)?)?;
        for start in (0..flat.numel() as i64).step_by(ELEMENTS_AT_A_TIME as usize) {
            let part = flat.f_slice(0, start, start + ELEMENTS_AT_A_TIME, 1)?;
            let mut bytes = vec![0; part.numel() * element_bytes];
            part.f_copy_data_u8(&mut bytes, part.numel())?;
            archive.write_all(&bytes)?;
        }
    }
    archive.finish()?;
    Ok(())
}

fn header(array: &Tensor) -> Result<Vec<u8>> {
    const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
    let element = match array.kind() {
        Kind::Float => "<f4",
        Kind::Double => "<f8",
        Kind::Int64 => "<i8",
        Kind::Bool => "|b1",
        other => bail!("{other:?} cannot be written"),
    };
    let shape: String = array.size().iter().map(|len| format!("{len},")).collect();
    let text = format!("{{'descr': '{element}', 'fortran_order': False, 'shape': ({shape}), }}");
    let width = (MAGIC.len() + 2 + text.len() + 1).next_multiple_of(64) - MAGIC.len() - 3;
    Ok([MAGIC, &(width as u16 + 1).to_le_bytes(), format!("{text:width$}\n").as_bytes()].concat())
}
