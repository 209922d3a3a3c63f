# What the Python tests need. python/dev creates it.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch=2.13.0=cpu_*
  - numpy
  - pytest
  - mypy
  - lightning
  - pillow
  - python-xxhash
