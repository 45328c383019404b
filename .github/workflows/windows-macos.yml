# NOT YET RUN: the project has had no Windows or macOS machine. Start it by hand, and take this note out once it passes.
name: Windows and macOS (not yet run)

on: workflow_dispatch

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: "21"
      - if: runner.os == 'macOS'
        run: brew install libomp
      - run: python run.py demo
      - run: python run.py test
