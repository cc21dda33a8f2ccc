# What it takes to build and test rondo without Debian or root. See docs/installing.md.
name: rondo
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - cmake >=3.25
  - ninja
  - pkg-config
  - asio
  - cli11
  - fmt <13
  - libhwy
  - openssl
  - nlohmann_json
  - xxhash
  - zlib
  # Optional features. Later builds of libfabric come without their headers.
  - libfabric 1.22.0 ha594dbc_*
  - libhwloc
  - libxml2-devel  # pkg-config does not find hwloc without it.
  - libonnx
  - libprotobuf
  - onnxruntime-cpp * *cpu
  # For the tests.
  - catch2 >=3
  - libuv
  - python 3.13.*
