name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Cache the pinned agent CLIs and tools
        uses: actions/cache@v4
        with:
          path: ~/.cache/synlynk
          key: tools-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('scripts/install-agents', 'scripts/install-tool', '.ci/run', 'go.mod') }}
      # The sandbox and the real-CLI tests need unprivileged user namespaces, which Ubuntu restricts.
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
        env:
          SYNLYNK_ALL_TESTS: 1
