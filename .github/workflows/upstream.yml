# Configures, builds and proves upstream's latest releases, so that we meet their changes before our users do.
name: upstream

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tags:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    outputs:
      matrix: ${{ steps.tags.outputs.matrix }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - id: tags
        shell: bash
        run: |
          matrix=$(git ls-remote --tags --refs https://github.com/microsoft/onnxruntime.git | python3 ci/upstream_matrix.py)
          echo "matrix=$matrix" >>"$GITHUB_OUTPUT"

  build:
    needs: tags
    name: ${{ matrix.artifact }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 345
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.tags.outputs.matrix) }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: ./ci
        with:
          step: build
          job: ${{ toJSON(matrix) }}
          attest: false
