name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  # Lints, every test on lavapipe with the Vulkan validation layers, and the kernels on SwiftShader and Tint. Ubuntu has
  # no package for SwiftShader, so it comes from the runner's Google Chrome.
  linux:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  # Windows runs the shaders on WARP through DX12, and macOS on Metal.
  others:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-latest, backend: dx12 }
          - { os: macos-latest, backend: metal }
    runs-on: ${{ matrix.os }}
    env:
      WGPU_BACKEND: ${{ matrix.backend }}
    steps:
      - uses: actions/checkout@v4
      - run: cargo run -- check
      - run: cargo test
