# Finds out when a new release of an agent CLI breaks its baseline. It uses the
# scripted model, so it needs no secret and spends nothing.
name: Newest agent CLIs

on:
  schedule:
    - cron: "23 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  selftest:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        agent: [claude, codex, gemini, opencode, grok]
    env:
      AGENT: ${{ matrix.agent }}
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
      # The CLIs' sandboxes and the network namespace need unprivileged user namespaces, which Ubuntu restricts.
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends bubblewrap
      - run: go build -o "$RUNNER_TEMP/bin/synlynk" ./cmd/synlynk
      - name: Install the newest release
        run: scripts/install-agents --latest "$AGENT" >>"$GITHUB_PATH"
      - name: Run the matrix, with only loopback
        run: |
          mkdir "$RUNNER_TEMP/home"
          bwrap --dev-bind / / --unshare-net --die-with-parent \
            env -i PATH="$PATH" HOME="$RUNNER_TEMP/home" \
            "$RUNNER_TEMP/bin/synlynk" selftest --matrix --agent "$AGENT"
