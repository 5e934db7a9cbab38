name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  ORTBUILD_DEBIAN_MIRROR: ${{ vars.ORTBUILD_DEBIAN_MIRROR }}

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2022]
        python: ["3.11"]
        include:
          - { runner: ubuntu-22.04, python: "3.10" }
          - { runner: ubuntu-24.04, python: "3.14" }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install -e ".[dev]"
      - if: matrix.runner == 'ubuntu-24.04' && matrix.python == '3.11'
        run: nox -s lint types
      - run: nox -s tests
