# A tag such as v0.1.0 makes a draft release. A run by hand makes the same files, and keeps them as its artifact.
# The repository variable NPM_NAME names the npm package; without it, that is @owner/repository.
name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
defaults:
  run:
    shell: bash
env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # In a container, since the runner's own glibc is newer than many users'.
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, container: "rust:1.95.0-bookworm" }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, container: "rust:1.95.0-bookworm" }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025, ending: .exe }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
      BINARY: target/${{ matrix.target }}/release/deliberation${{ matrix.ending }}
      # So that users need no Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - run: cargo build --release --locked --target "$TARGET"
      - run: python3 packaging/smoke.py "$BINARY"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: ${{ env.BINARY }}
          if-no-files-found: error

  pack:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          path: binaries
          pattern: "*-*-*"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - name: Pack
        env:
          NPM_NAME: ${{ vars.NPM_NAME }}
        run: |
          native=x86_64-unknown-linux-gnu
          chmod +x "binaries/$native/deliberation"
          version=$("binaries/$native/deliberation" --version)
          if [[ $GITHUB_REF_TYPE == tag && $version != "deliberation ${GITHUB_REF_NAME#v}" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, and the program is $version."
            exit 1
          fi
          binaries=("$native=binaries/$native/deliberation")
          for binary in binaries/*/*; do
            target=$(basename "$(dirname "$binary")")
            [[ $target == "$native" ]] || binaries+=("$target=$binary")
          done
          packaging/pack.py --repository "$GITHUB_REPOSITORY" --npm-name "$NPM_NAME" --out dist "${binaries[@]}"
      - uses: actions/upload-artifact@v6
        with:
          name: release
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: pack
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: release
          path: dist
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --verify-tag \
            --notes "See the [changelog]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/CHANGELOG.md)."
