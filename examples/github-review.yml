# Copy to .github/workflows/review.yml. It needs `deliberation` on the runner's PATH, and the secret below.
# The job fails on a block (status 1) and when the change could not be reviewed (status 2).
name: Review
on: pull_request
permissions:
  contents: read
  security-events: write
jobs:
  review:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Review the branch
        env:
          BASE: origin/${{ github.base_ref }}
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
          # Kept outside the checkout, so that a pull request's files cannot choose its reviewers.
          DELIBERATION_CONFIG: ${{ runner.temp }}/deliberation.json
        run: |
          cat > "$DELIBERATION_CONFIG" <<'JSON'
          {
            "providers": { "openrouter": {} },
            "models": {
              "gpt": { "provider": "openrouter", "model": "openai/gpt-5.5" },
              "gemini": { "provider": "openrouter", "model": "google/gemini-2.5-pro" }
            },
            "council": { "reviewers": { "review": ["gpt", "gemini"] } }
          }
          JSON
          deliberation review --base "$BASE" --format sarif > review.sarif
      - uses: github/codeql-action/upload-sarif@v3
        if: ${{ !cancelled() }}
        with:
          sarif_file: review.sarif
