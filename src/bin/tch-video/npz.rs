//! NumPy's `.npz` format. tch's own writer has no booleans, and stops at 4 GB.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Result, bail};
use npyz::zip::write::FileOptions;
use npyz::zip::{CompressionMethod, ZipWriter};
use npyz::{AutoSerialize, WriteOptions, WriterBuilder};
use tch_video::AtomicFile;
use tch_video::tch::{Kind, Tensor};

use crate::destination::MARK;

pub fn write(path: &Path, arrays: &[(&str, Tensor)]) -> Result<()> {
    const ELEMENTS_AT_A_TIME: i64 = 1 << 20;
    let output = AtomicFile::create(path)?;
    let mut archive = ZipWriter::new(BufWriter::new(output.file()));
    archive.set_comment(MARK);
    for (name, array) in arrays {
        let element_bytes = array.kind().elt_size_in_bytes();
        let needs_zip64 = array.numel() * element_bytes > 1 << 31;
        let options = FileOptions::default().compression_method(CompressionMethod::Stored).large_file(needs_zip64);
        archive.start_file(npyz::npz::file_name_from_array_name(name), options)?;
        archive.write_all(&header(array)?)?;
        let flat = array.f_reshape([-1])?;
        for start in (0..flat.numel() as i64).step_by(ELEMENTS_AT_A_TIME as usize) {
            let part = flat.f_slice(0, start, start + ELEMENTS_AT_A_TIME, 1)?;
            let mut bytes = vec![0; part.numel() * element_bytes];
            part.f_copy_data_u8(&mut bytes, part.numel())?;
            archive.write_all(&bytes)?;
        }
    }
    archive.finish()?.flush()?;
    drop(archive);
    Ok(output.commit()?)
}

fn header(array: &Tensor) -> Result<Vec<u8>> {
    let dtype = match array.kind() {
        Kind::Float => f32::default_dtype(),
        Kind::Double => f64::default_dtype(),
        Kind::Int64 => i64::default_dtype(),
        Kind::Bool => bool::default_dtype(),
        other => bail!("{other:?} cannot be written"),
    };
    let shape: Vec<u64> = array.size().iter().map(|&len| len as u64).collect();
    let mut header =
        WriteOptions::new_header_only().dtype(dtype).shape(&shape).writer(Vec::new()).write_header_only()?;
    // npyz ends a shape with `, )`, which `Tensor::read_npz` cannot parse.
    if let Some(at) = header.windows(3).position(|text| text == b", )") {
        header[at..at + 3].copy_from_slice(b" ,)");
    }
    Ok(header)
}
