# Runs only the checks and tests that a pull request or a push calls for. Copy it to .github/workflows/, set the repository
# variable FORGE_REPOSITORY to the Git URL of forge, and make `selected-checks` the required status. Each check has a
# job, unless the variable FORGE_SHARDS gives a number of jobs to divide the work among.
#
# Names and commands from the repository reach the steps through the environment, never through a script's text.
name: Checks

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  select:
    runs-on: ubuntu-latest
    outputs:
      matrix: ${{ steps.select.outputs.matrix }}
    steps:
      - uses: actions/checkout@v4
        with:
          # The merge base must be in the clone.
          fetch-depth: 0
          persist-credentials: false
      - id: cache
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/forge
          # Raise the number to install a newer forge.
          key: forge-3-${{ runner.os }}-${{ runner.arch }}-${{ vars.FORGE_REPOSITORY }}
      - name: Install forge
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          FORGE_REPOSITORY: ${{ vars.FORGE_REPOSITORY }}
        run: cargo install --locked --git "$FORGE_REPOSITORY" --bin forge forge
      # This fails if changed code has tests that no check runs.
      - name: Select the checks
        id: select
        env:
          BASE: ${{ github.event.pull_request.base.sha || github.event.before }}
          SHARDS: ${{ vars.FORGE_SHARDS }}
        run: |
          options=(--commands --format github-matrix ${SHARDS:+--shards "$SHARDS"})
          if git merge-base HEAD "$BASE" > /dev/null 2>&1; then
            matrix=$(forge select-checks --since "$BASE" "${options[@]}")
          else
            # A first or forced push has no base, so the whole tree counts as changed.
            matrix=$(forge select-checks --changed - "${options[@]}" <<< .)
          fi
          printf 'matrix=%s\n' "$matrix" >> "$GITHUB_OUTPUT"

  check:
    name: ${{ matrix.id }}
    needs: select
    # An empty matrix is an error, so the job is skipped before it is expanded.
    if: needs.select.outputs.matrix != '{"include":[]}'
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.select.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # Set up the toolchains and install the dependencies here.
      # `matrix.component` and `matrix.requires` say which, and a shard has them for each of `matrix.checks`.
      - name: Run the check
        shell: python
        env:
          CHECK: ${{ toJSON(matrix) }}
        run: |
          import json, os, subprocess, sys
          job = json.loads(os.environ["CHECK"])
          statuses = [subprocess.run(check["argv"], cwd=check["cwd"]).returncode for check in job.get("checks", [job])]
          sys.exit(1 if any(statuses) else 0)

  # The jobs above come and go, so a branch rule cannot name them.
  selected-checks:
    needs: [select, check]
    if: always()
    runs-on: ubuntu-latest
    steps:
      - name: Require that every selected check passed
        env:
          SELECT: ${{ needs.select.result }}
          CHECK: ${{ needs.check.result }}
        run: |
          [[ $SELECT == success && ($CHECK == success || $CHECK == skipped) ]]
