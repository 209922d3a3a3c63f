name: tch-video
channels:
  - conda-forge
  - nodefaults
dependencies:
  - libtorch=2.13.0=cpu_mkl*
  - ffmpeg=9.*=gpl*
  - libclang
  - pkg-config
