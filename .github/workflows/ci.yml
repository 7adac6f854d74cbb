name: CI

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  packages:
    runs-on: ubuntu-latest
    # The archive runs wherever glibc is not much older than the builder's.
    container: debian:12
    steps:
      - name: Install git, which gives the version
        run: |
          apt-get -qq update
          apt-get -qq install -y --no-install-recommends ca-certificates git
          git config --global --add safe.directory '*'
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - run: scripts/test-packages
      - run: scripts/package windows
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: build-packages/*/lehmer*
          if-no-files-found: error
