# Publishes the site to GitHub Pages, and lists on each pull request the numbers and claims that it changes.
#
# Once, in the repository's settings:
#   1. Under Pages, set the source to GitHub Actions.
#   2. Say where benchtrail comes from, since it is not on PyPI. Either commit its wheel under vendor/, or add
#      the Actions variable BENCHTRAIL_SOURCE with an address for pip, such as git+https://…@<commit>.
name: benchtrail

on:
  push:
    branches: [main, master]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: benchtrail-${{ github.ref }}

jobs:
  build:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pages: read
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install benchtrail
        env:
          SOURCE: ${{ vars.BENCHTRAIL_SOURCE }}
        run: |
          source="${SOURCE:-$(ls ./vendor/benchtrail-*.whl 2>/dev/null | tail -n 1)}"
          case "$source" in
            */*) python -m pip install "$source" ;;
            *) echo "::error::Commit benchtrail's wheel under vendor/, or set the variable BENCHTRAIL_SOURCE to its address."; exit 1 ;;
          esac
      - id: pages
        if: github.event_name != 'pull_request'
        uses: actions/configure-pages@v5
      - name: Build and verify
        env:
          SITE_URL: ${{ steps.pages.outputs.base_url }}
        run: |
          benchtrail build --site-url "$SITE_URL"
          benchtrail verify site
      - name: List what the pull request changes
        if: github.event_name == 'pull_request'
        run: |
          git worktree add --detach "$RUNNER_TEMP/base" HEAD^
          if (cd "$RUNNER_TEMP/base" && benchtrail build); then
            benchtrail diff "$RUNNER_TEMP/base/site" site --markdown >> "$GITHUB_STEP_SUMMARY"
          else
            echo "The base branch does not build, so there is nothing to compare with." >> "$GITHUB_STEP_SUMMARY"
          fi
      - if: github.event_name != 'pull_request'
        uses: actions/upload-pages-artifact@v3
        with:
          path: site

  publish:
    if: github.event_name != 'pull_request'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
