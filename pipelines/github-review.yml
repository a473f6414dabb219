# Posts what a pull request does as a comment, and fails if it leaves a request without a handler. Copy it to
# .github/workflows/, and set the repository variable FORGE_REPOSITORY to the Git URL of forge.
#
# It runs none of the pull request's code. A fork's token may not comment, so there the review is only in the summary.
name: Review

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - id: cache
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/forge
          # Raise the number to install a newer forge.
          key: forge-3-${{ runner.os }}-${{ runner.arch }}-${{ vars.FORGE_REPOSITORY }}
      # This comes before the checkout, so that no settings of the pull request reach Cargo.
      - name: Install forge
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          FORGE_REPOSITORY: ${{ vars.FORGE_REPOSITORY }}
        run: cargo install --locked --git "$FORGE_REPOSITORY" --bin forge forge
      - uses: actions/checkout@v4
        with:
          # The merge base must be in the clone.
          fetch-depth: 0
          persist-credentials: false
      - name: Review the change
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          NUMBER: ${{ github.event.pull_request.number }}
          IS_FORK: ${{ github.event.pull_request.head.repo.full_name != github.repository }}
          GH_TOKEN: ${{ github.token }}
        run: |
          review=$RUNNER_TEMP/review.md
          mark='<!-- forge review -->'
          echo "$mark" > "$review"
          status=0
          forge query changes --since "$BASE" --format markdown --check >> "$review" || status=$?
          ((status <= 1)) || exit "$status"
          cat "$review" >> "$GITHUB_STEP_SUMMARY"
          if [[ $IS_FORK != true ]]; then
            issues=repos/$GITHUB_REPOSITORY/issues
            ours=".[] | select(.user.login == \"github-actions[bot]\" and (.body | startswith(\"$mark\"))) | .id"
            earlier=$(gh api "$issues/$NUMBER/comments" --paginate --jq "$ours")
            if [[ -n $earlier ]]; then
              gh api --silent --method PATCH "$issues/comments/${earlier%%$'\n'*}" --field body=@"$review"
            else
              gh api --silent "$issues/$NUMBER/comments" --field body=@"$review"
            fi
          fi
          exit "$status"
