name: Publish the book

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read
  pages: write
  id-token: write

concurrency:
  group: pages

jobs:
  publish:
    runs-on: ubuntu-latest
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      # The book is built from stored notebooks, so it needs neither torch nor data.
      - run: pip install --constraint constraints.txt click furo lazy-loader myst-nb psutil sphinx sphinx-mathjax-offline
      - run: pip install --no-deps --editable .
      - run: idslab book
      - uses: actions/upload-pages-artifact@v5
        with:
          path: build/book
      - id: deploy
        uses: actions/deploy-pages@v5
