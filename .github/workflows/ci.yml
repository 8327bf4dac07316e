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
      - uses: actions/setup-node@v4
        with: { node-version: 26 }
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

  # One abi3 wheel for each system and processor, each installed and tried where it was built.
  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.11" }
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --manifest-path python/Cargo.toml --out dist
          manylinux: "2_28"
      - run: pip install dist/*.whl pytest
        shell: bash
      - run: pytest python/tests/test_models.py python/tests/test_processes.py
      - uses: actions/upload-artifact@v4
        with: { name: "wheel-${{ matrix.os }}", path: dist }
