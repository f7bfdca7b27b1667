name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        node: [20, 22, 24, 26]
    # Debian, whose packages .ci/run installs.
    container: node:${{ matrix.node }}-bookworm
    steps:
      - uses: actions/checkout@v5
      - run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          .ci/run
        env:
          # The container runs as root, and Firefox then refuses to start in the runner's home, which is not root's.
          HOME: /root
