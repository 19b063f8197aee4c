name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-latest
    # Ubuntu's Chromium is a snap, which the browser tests cannot drive. Debian's is a plain package.
    container: python:3.14-bookworm
    timeout-minutes: 30
    env:
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: git config --global --add safe.directory '*'
      - run: .ci/run

  verify:
    # It simulates nothing and runs no entrant's code. A maintainer's `verify --rerun` is what ranks an entry.
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 2
          persist-credentials: false
      - name: Only maintainers record reruns
        if: github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name != github.repository
        run: |
          if git diff --name-only HEAD^1 HEAD -- leaderboards/reruns | grep .; then
            echo "::error::Leave leaderboards/reruns as it is, and run 'skillbench leaderboard' again."
            exit 1
          fi
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: pip install .
      - run: skillbench verify leaderboards
      - run: skillbench leaderboard --check
