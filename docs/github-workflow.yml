# Measures every commit of main, keeps those runs, and judges every pull request against them.
# Save it as .github/workflows/performance.yml, and change the places marked "Yours".
name: Performance

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      start_history:
        description: Start a new history. Without this, a history that is missing fails the run.
        type: boolean
        default: false

# Runs of main take turns, so that each pushes on top of the one before it.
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
  # The history is kept in this branch, unless BUCKET is an address such as s3://results/history.
  # For a bucket, end the package in [s3], and set the two AWS secrets below.
  HISTORY_BRANCH: performance-history
  BUCKET: ""

jobs:
  measure:
    strategy:
      matrix:
        # Yours: a runner label for each kind of machine, such as [a100, h100].
        machine: [ubuntu-latest]
    runs-on: ${{ matrix.machine }}
    env:
      MACHINE: ${{ matrix.machine }}
      WARPHOUSE_DB: measured/${{ matrix.machine }}.duckdb
    steps:
      # All commits and branches: for the runs' order, the merge base, and the history's own branch.
      - &checkout
        uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - &python
        uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - &install
        name: Install warphouse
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
      - &latest-runs
        name: Read the latest runs of main
        if: github.event_name == 'pull_request'
        env: &aws
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
          AWS_DEFAULT_REGION: ${{ vars.AWS_REGION || 'us-east-1' }}
        run: |
          [ -n "$BUCKET" ] || git worktree add --force --detach history "origin/$HISTORY_BRANCH"
          warphouse merge "${BUCKET:-history}" --label branch=main --last 200
      - name: Measure doubtful cases again
        if: github.event_name == 'pull_request'
        run: |
          warphouse compare --new-label build="$GITHUB_RUN_ID" --base-ref origin/main --by machine \
            --confirm "$BENCHMARK" --timeout 3600

      - uses: actions/upload-artifact@v4
        with:
          name: measured-${{ matrix.machine }}
          path: measured
          overwrite: true

  judge:
    needs: measure
    # A required check that is skipped counts as passed, so this job runs, and fails, where a machine has failed.
    if: ${{ !cancelled() && github.event_name == 'pull_request' }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - name: Require every machine
        if: needs.measure.result != 'success'
        run: exit 1
      - *checkout
      - *python
      - *install
      - *latest-runs
      - &download
        uses: actions/download-artifact@v4
        with:
          pattern: measured-*
          path: measured
          merge-multiple: true
      - &add
        name: Add the results
        run: warphouse merge measured/*.duckdb --label build="$GITHUB_RUN_ID"

      - name: Judge the pull request
        run: |
          warphouse compare --new-label build="$GITHUB_RUN_ID" --base-ref origin/main --by machine \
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

  # Only main is kept, so a pull request never becomes part of a baseline. A machine that failed costs only its own run.
  keep:
    needs: measure
    if: ${{ !cancelled() && github.ref == 'refs/heads/main' }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
      issues: write
    steps:
      - *checkout
      - *python
      - *install
      - name: Read the history
        if: ${{ !inputs.start_history }}
        env: *aws
        run: |
          [ -n "$BUCKET" ] || git worktree add --force --detach history "origin/$HISTORY_BRANCH"
          warphouse merge "${BUCKET:-history}"
      # Where the branch exists after all, the push below is refused.
      - name: Start a history
        if: inputs.start_history && env.BUCKET == ''
        run: |
          git worktree add --force --detach history
          git -C history switch --orphan new-history
      - *download
      - *add

      - name: Keep the results
        env: *aws
        run: |
          warphouse export "${BUCKET:-history}"
          if [ -z "$BUCKET" ]; then
            git -C history add --all --force
            git -C history -c user.name=github-actions -c user.email=github-actions@github.com \
              commit --quiet --allow-empty --message "Results of $GITHUB_SHA"
            git -C history push origin "HEAD:refs/heads/$HISTORY_BRANCH"
          fi

      # The gate exits with 1 while an open regression has no triage, and with 3 while the history is too short.
      - name: Keep the issue of open regressions up to date
        env:
          GH_TOKEN: ${{ github.token }}
          LABEL: open-regressions
        run: |
          code=0
          warphouse history --open --gate --label branch=main --by machine --limit 10 -o open.md || code=$?
          case "$code" in 0 | 1) ;; 3) exit 0 ;; *) exit "$code" ;; esac
          cat open.md >> "$GITHUB_STEP_SUMMARY"
          head --bytes 60000 open.md > issue.md
          number=$(gh issue list --label "$LABEL" --state all --limit 1 --json number --jq '.[].number')
          if [ -n "$number" ]; then
            gh issue edit "$number" --body-file issue.md
            if [ "$code" = 1 ]; then gh issue reopen "$number"; else gh issue close "$number"; fi
          elif [ "$code" = 1 ]; then
            gh label create "$LABEL" --force
            gh issue create --title "Open performance regressions" --label "$LABEL" --body-file issue.md
          fi

      - name: Write the report
        if: vars.PUBLISH_REPORT == 'true'
        run: |
          mkdir -p site
          warphouse report --label branch=main --by machine -o site/index.html
      - uses: actions/upload-pages-artifact@v4
        if: vars.PUBLISH_REPORT == 'true'
        with:
          path: site

  # It runs once the repository's variable PUBLISH_REPORT is true, and replaces whatever its GitHub Pages site held.
  publish:
    needs: keep
    if: ${{ !cancelled() && needs.keep.result == 'success' && vars.PUBLISH_REPORT == 'true' }}
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
