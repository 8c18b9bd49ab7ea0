# Runs the scenarios every night, and fails if one fails or a metric has newly changed for the worse.
name: Nightly

on:
  schedule:
    - cron: "23 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Each night adds to the history that the one before it saved.
concurrency: nightly

env:
  # A hosted runner has a new name in every job, and a trend is by host.
  PERFRUN_HOST: github-ubuntu-24.04
  NIGHT: ${{ github.run_id }}-${{ github.run_attempt }}

jobs:
  measure:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Install perfrun
        run: CGO_ENABLED=0 go install ./cmd/perfrun

      - name: Restore the history
        id: history
        uses: actions/cache/restore@v5
        with:
          path: history
          key: perfrun-history-${{ env.NIGHT }}
          restore-keys: perfrun-history-

      - name: Run the scenarios
        run: >-
          perfrun run quickstart pulsar-smoke kafka-smoke mqtt-smoke
          --matrix workload.payload=128B,4KiB --retries 1 --output tonight

      - name: Add tonight to the history
        id: add
        if: ${{ !cancelled() && steps.history.outcome == 'success' && hashFiles('tonight/**/result.json') != '' }}
        run: |
          mkdir -p "history/$NIGHT"
          cd tonight
          find . -name attempts -prune -o \( -name result.json -o -name planned.json \) -exec cp --parents -t "../history/$NIGHT" {} +

      - name: Save the history
        if: ${{ !cancelled() && steps.add.outcome == 'success' }}
        uses: actions/cache/save@v5
        with:
          path: history
          key: perfrun-history-${{ env.NIGHT }}

      - name: Look for changes
        if: ${{ !cancelled() && steps.add.outcome == 'success' }}
        run: perfrun trend history --min-effect 10% --output tonight --format markdown >>"$GITHUB_STEP_SUMMARY"

      - name: Keep the reports, and a copy of the history
        if: always()
        uses: actions/upload-artifact@v6
        with:
          name: nightly-${{ env.NIGHT }}
          path: |
            tonight
            history
          retention-days: 30
