# Builds what users install with no compiler, and attaches it to a draft release of the tag.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        # A Linux build runs on the glibc that it was made with, and on later ones.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.14" }
      - run: rustup toolchain install 1.100 --profile minimal --target wasm32-wasip2 && rustup default 1.100
      - run: pip install 'maturin>=1.9,<2'
      - name: Build
        run: |
          scripts/cargo-js --exec maturin build --release --locked --manifest-path host/python/Cargo.toml --out dist
          scripts/cargo-js build --release --locked
          tar -czf "dist/skillcell-$(uname -s)-$(uname -m).tar.gz" LICENSE THIRD-PARTY.md licenses -C target/release skillcell
      - name: Run a script with each
        run: |
          pip install dist/*.whl
          for program in skillcell target/release/skillcell; do
            "$program" run skills/unit-converter scripts/convert.py -- 26.2 mi km | grep 42.1648
          done
      - uses: actions/upload-artifact@v4
        with: { name: "${{ matrix.os }}", path: dist }

  draft:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: { path: dist, merge-multiple: true }
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
