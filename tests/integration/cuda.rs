//! Delivery to a GPU, where there is one.

use std::io::Write;

use tch_video::tch::{Cuda, Device};
use tch_video::{ClipDataset, ClipDatasetBuilder, ErrorKind, Frames, Mode, Tolerance, Transform};

use crate::dataset::all;
use crate::support::*;

fn builder() -> ClipDatasetBuilder {
    let names = ["h264_b_pyramid.mp4", "text.mp4", "vp9.webm", "h264_baseline.mp4"].repeat(10);
    let builder =
        ClipDataset::builder(catalog_of(names)).frames(Frames::strided(8, 2).slow_pathway(4)).audio(0.5, 8000);
    builder.transform(Transform::new().random_resized_crop(224)).batch_size(4).failure_budget(Tolerance::Unlimited)
}

#[test]
fn batches_on_the_gpu_equal_those_on_the_cpu() {
    if !Cuda::is_available() {
        let error = builder().device(Device::Cuda(0)).build().unwrap_err();
        assert!(error.kind() == ErrorKind::Unsupported && error.message().contains("build.rs"), "{error}");
        return writeln!(std::io::stderr(), "skipped: there is no CUDA device").unwrap();
    }
    assert_eq!(builder().device(Device::Cuda(99)).build().unwrap_err().kind(), ErrorKind::InvalidArgument);
    // Written in place, compacted after a failure, and stacked after a hook.
    for builder in [builder(), builder().mode(Mode::Evaluation), builder().hook(|_| Ok(()))] {
        let (gpu, cpu) = (
            all(builder.clone().device(Device::Cuda(0)).build().unwrap().epoch(0)),
            all(builder.build().unwrap().epoch(0)),
        );
        assert_eq!(gpu.len(), cpu.len());
        for (gpu, cpu) in gpu.into_iter().zip(cpu) {
            let tensors = |batch: tch_video::Batch| {
                [
                    batch.video,
                    batch.slow.unwrap(),
                    batch.audio.unwrap(),
                    batch.has_audio.unwrap(),
                    batch.labels,
                    batch.padding,
                    batch.damaged,
                ]
            };
            for (gpu, cpu) in tensors(gpu).into_iter().zip(tensors(cpu)) {
                assert!(gpu.device() == Device::Cuda(0) && gpu.to_device(Device::Cpu).equal(&cpu));
            }
        }
    }
}
