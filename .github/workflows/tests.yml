name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 75
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - uses: actions/cache@v6
        with:
          path: data/*/
          key: data-${{ hashFiles('idslab/data/**/*.toml') }}
      - name: Install the programs that the slow tests use
        run: |
          sudo apt-get update -qq
          sudo DEBIAN_FRONTEND=noninteractive apt-get install -y -qq pandoc tshark
          sudo apt-get install -y -qq --no-install-recommends gcc-arm-none-eabi libnewlib-dev
      - run: bash .ci/run

  # The README's install, and the tests that need no data.
  laptops:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-latest, python-version: "3.14", python: .venv/Scripts/python }
          - { os: macos-latest, python-version: "3.13", python: .venv/bin/python }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    env:
      OMP_NUM_THREADS: "1"
      PYTHONUTF8: "1" # the tests read what the commands print as UTF-8
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python-version }}
      - name: Install OpenMP for XGBoost
        if: runner.os == 'macOS'
        run: brew install libomp
      - run: python scripts/make_venv.py
      - run: ${{ matrix.python }} -m pip install -c constraints.txt -e ".[test]"
      - run: ${{ matrix.python }} -m pytest --numprocesses auto -m "not slow"
      - run: ${{ matrix.python }} -m pytest --numprocesses auto -m slow -k "with_no_data or plain_papermill"
