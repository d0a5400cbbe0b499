# Save as .github/workflows/lockstep.yml, and replace OWNER with the account that hosts lockstep-smt.
name: lockstep
on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  pull-requests: write

# An older run must not finish last and overwrite the comment.
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  prove:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: OWNER/lockstep-smt@main
        with:
          install: pip install -e .
          targets: src/agent/graph.py:graph
          args: --timeout 120
