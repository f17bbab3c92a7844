# Measures every commit of main, and judges every pull request against the latest of them.
# Save it as .github/workflows/performance.yml, and change the three places marked "Yours".
name: Performance

on:
  pull_request:
  push:
    branches: [main]
  # GitHub drops a cache that is unused for a week. These runs keep it, and add to what is known of the drift.
  schedule:
    - cron: "17 3 * * 1,4"
  workflow_dispatch:

# Runs of main take turns, so that each adds to the warehouse that the one before it saved.
concurrency:
  group: performance-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

permissions:
  contents: read

env:
  # Yours: what pip installs warphouse from, such as a wheel's path or a git+https address with a tag.
  WARPHOUSE_PACKAGE: ./third_party/warphouse
  # Yours: a command that leaves files that warphouse reads in $WARPHOUSE_OUT. It may ignore the filter.
  BENCHMARK: >-
    make bench && ./bench --benchmark_repetitions=5
    --benchmark_filter="$WARPHOUSE_FILTER" --benchmark_out="$WARPHOUSE_OUT/bench.json"

jobs:
  measure:
    strategy:
      matrix:
        # Yours: a runner label for each kind of machine.
        machine: [a100, h100]
    runs-on: ${{ matrix.machine }}
    env:
      MACHINE: ${{ matrix.machine }}
      WARPHOUSE_DB: measured/${{ matrix.machine }}.duckdb
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install warphouse
        run: pip install "$WARPHOUSE_PACKAGE"

      - name: Measure
        run: |
          mkdir -p results
          WARPHOUSE_OUT="$PWD/results" WARPHOUSE_FILTER=. bash -c "$BENCHMARK"
      - name: Store the results
        run: |
          warphouse ingest results --git --run "$MACHINE-$GITHUB_RUN_NUMBER.$GITHUB_RUN_ATTEMPT" \
            --label machine="$MACHINE" --label build="$GITHUB_RUN_ID"

      # An alarm is checked here, on the machine. The measurements travel with the run, and `judge` weighs them all.
      - uses: actions/cache/restore@v4
        if: github.event_name == 'pull_request'
        with:
          path: history
          key: warphouse-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: warphouse-
      - name: Measure doubtful cases again
        if: github.event_name == 'pull_request' && hashFiles('history/results.duckdb') != ''
        run: |
          warphouse merge history/results.duckdb
          warphouse compare --new-label build="$GITHUB_RUN_ID" --base-label branch=main --last 20 --by machine \
            --confirm "$BENCHMARK" --timeout 3600

      - uses: actions/upload-artifact@v4
        with:
          name: measured-${{ matrix.machine }}
          path: measured
          overwrite: true

  judge:
    needs: measure
    # A required check that is skipped counts as passed, so this job runs, and fails, where a machine has failed.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    env:
      WARPHOUSE_DB: history/results.duckdb
    steps:
      - name: Require every machine
        if: needs.measure.result != 'success'
        run: exit 1

      # The checkout brings warphouse.toml.
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install warphouse
        run: pip install "$WARPHOUSE_PACKAGE"

      # No cache has this key yet, so the newest one that starts with "warphouse-" is restored.
      - uses: actions/cache/restore@v4
        with:
          path: history
          key: warphouse-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: warphouse-
      - uses: actions/download-artifact@v4
        with:
          pattern: measured-*
          path: measured
          merge-multiple: true
      - name: Add the results to the warehouse
        run: warphouse merge measured/*.duckdb

      # Only main is saved, so a pull request never becomes part of a baseline.
      - uses: actions/cache/save@v4
        if: github.ref == 'refs/heads/main'
        with:
          path: history
          key: warphouse-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: github.ref == 'refs/heads/main'
        with:
          name: warehouse
          path: history
          overwrite: true

      - name: Judge the pull request
        if: github.event_name == 'pull_request'
        run: |
          warphouse compare --new-label build="$GITHUB_RUN_ID" --base-label branch=main --last 20 --by machine \
            --gate --format markdown -o comment.md

      # These two also run where the gate has failed.
      - name: Show the verdict
        if: ${{ !cancelled() && hashFiles('comment.md') != '' }}
        run: cat comment.md >> "$GITHUB_STEP_SUMMARY"
      # The token of a fork's pull request cannot comment.
      - name: Comment on the pull request
        if: >-
          !cancelled() && hashFiles('comment.md') != ''
          && github.event.pull_request.head.repo.full_name == github.repository
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --body-file comment.md --edit-last --create-if-none
