# Builds the archives and the container images from a tag such as v0.2.0, and puts them into a draft release.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  archive:
    strategy:
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: x86_64-pc-windows-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-apple-darwin, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Check that the tag names this version
        run: test "$GITHUB_REF_NAME" = "v$(cargo pkgid -p liao | sed 's/.*[#@]//')"
      - run: packaging/package ${{ matrix.target }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/dist/liao-*
          if-no-files-found: error

  image:
    strategy:
      matrix:
        include:
          - { arch: amd64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v5
      - name: Build, try and save the image
        shell: bash
        run: |
          version=${GITHUB_REF_NAME#v}
          file=liao-$version-image-$ARCH.tar.gz
          docker build -f packaging/Dockerfile -t "liao:$version" .
          docker run --rm --network none "liao:$version" --version
          docker save "liao:$version" | gzip >"$file"
          sha256sum "$file" >"$file.sha256"
      - uses: actions/upload-artifact@v4
        with:
          name: image-${{ matrix.arch }}
          path: liao-*-image-*
          if-no-files-found: error

  release:
    needs: [archive, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Make the draft
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          cat dist/*.sha256 >dist/SHA256SUMS
          cp packaging/install.sh packaging/install.ps1 dist
          gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --notes "See CHANGELOG.md."
