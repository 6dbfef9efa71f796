# The manual as a site. `make site` builds it, and any warning fails the build.
site_name: offdiag
site_description: Evaluate classifiers from their predictions, with an interval on every number
site_dir: build/site
strict: true

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # The reader's own fonts, so that the site asks no other server for anything.
  features: [content.code.copy, navigation.footer, navigation.tabs, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

# Pages can then be read straight from the disk. Only the search needs a server.
use_directory_urls: false

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            extensions: [scripts/manual/docstrings.py]
            filters: ["!^_"]
            heading_level: 1
            inherited_members: true
            line_length: 100
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

hooks:
  - scripts/manual/api_pages.py
  - scripts/manual/outside_files.py

nav:
  - Start:
      - The offdiag manual: index.md
      - Install offdiag: install.md
      - A ten-minute tutorial: tutorial.md
  - Guides:
      - Find what is wrong:
          - Find out what is wrong with a model: diagnose.md
          - Explore the mistakes in a browser: html.md
          - Check that groups are treated alike: groups.md
          - Find wrong labels: suspects.md
          - Draw plots: plots.md
      - Choose between models:
          - Compare models: comparing.md
          - Compare models over several runs: runs.md
          - Handle a rare class: imbalance.md
      - Act on scores:
          - Choose a threshold: thresholds.md
          - Hand uncertain rows to a person: handoff.md
          - Correct a model's probabilities: calibration.md
      - Evaluate a language model:
          - Score free-text answers: answers.md
          - Evaluate logs from lm-evaluation-harness and Inspect: logs.md
          - Use a judge and a few true labels: judges.md
      - Evaluate other tasks:
          - Score several labels a row: multilabel.md
          - Score named entities and other spans: spans.md
          - Score segmentation masks: masks.md
          - Score a hierarchy of classes: hierarchies.md
      - Keep a model good:
          - Hold a model to rules: gates.md
          - Stop a worse model in CI: ci.md
          - Check this week against the last: unpaired.md
          - Find when a change began: periods.md
      - Work with your tools:
          - Evaluate while you train: training.md
          - Cross-validate an estimator: estimators.md
          - Evaluate in batches: tally.md
          - Evaluate tensors on a GPU: gpu.md
          - Use data frames, Spark or Dask: engines.md
  - Concepts:
      - Glossary: glossary.md
      - How to read a report: report.md
      - Scores and probabilities: scores.md
      - How intervals are made: intervals.md
      - How often intervals hold: coverage.md
      - How weak segments are found: segments.md
      - How offdiag is built: architecture.md
  - Reference:
      - The command: command.md
      - Inputs and options: options.md
      - Prediction files: files.md
      - Metrics: metrics.md
      - The scikit-learn drop-in: sklearn.md
      - Performance: performance.md
  # scripts/manual/api_pages.py adds a page for each exported name to this last section.
  - Python API:
      - All functions and classes: api.md
