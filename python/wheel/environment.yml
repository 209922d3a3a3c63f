# What python/build-wheel builds with, and the codecs that go into the wheel.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc_impl_linux-64=14
  - sysroot_linux-64=2.28 # the oldest glibc that the wheel runs on
  - make
  - nasm
  - pkg-config
  - patchelf>=0.18
  - python=3.12
  - maturin>=1.9.4,<2
  - wheel
  - dav1d-dev
  - libopus
  - libvpx
  - x264
  - zlib
