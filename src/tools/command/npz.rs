//! NumPy's `.npz` format.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Result, bail};
use npyz::zip::write::FileOptions;
use npyz::zip::{CompressionMethod, ZipWriter};
use npyz::{AutoSerialize, WriteOptions, WriterBuilder};

use crate::base::array::{Array, Dtype};
use crate::base::atomic_file::AtomicFile;
use crate::media::encode::MARK;

pub fn write(path: &Path, arrays: &[(&str, Array)]) -> Result<()> {
    let output = AtomicFile::create(path)?;
    let mut archive = ZipWriter::new(BufWriter::new(output.file()));
    archive.set_comment(MARK);
    for (name, array) in arrays {
        let needs_zip64 = array.bytes().len() > 1 << 31;
        let options = FileOptions::default().compression_method(CompressionMethod::Stored).large_file(needs_zip64);
        archive.start_file(npyz::npz::file_name_from_array_name(name), options)?;
        archive.write_all(&header(array)?)?;
        archive.write_all(array.bytes())?;
    }
    archive.finish()?.flush()?;
    drop(archive);
    Ok(output.commit()?)
}

fn header(array: &Array) -> Result<Vec<u8>> {
    let dtype = match array.dtype() {
        Dtype::F32 => f32::default_dtype(),
        Dtype::F64 => f64::default_dtype(),
        Dtype::I64 => i64::default_dtype(),
        Dtype::Bool => bool::default_dtype(),
        other => bail!("{other:?} cannot be written"),
    };
    let shape: Vec<u64> = array.shape().iter().map(|&len| len as u64).collect();
    let mut header =
        WriteOptions::new_header_only().dtype(dtype).shape(&shape).writer(Vec::new()).write_header_only()?;
    // npyz ends a shape with `, )`, which tch's reader cannot parse.
    if let Some(at) = header.windows(3).position(|text| text == b", )") {
        header[at..at + 3].copy_from_slice(b" ,)");
    }
    Ok(header)
}
