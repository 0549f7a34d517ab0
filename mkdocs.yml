site_name: ptwt_fast
site_description: PyWavelets' transforms for PyTorch
site_dir: build/site
exclude_docs: hooks.py
hooks: [docs/hooks.py]
watch: [README.md, CHANGELOG.md, ptwt_fast]

nav:
  - Home: index.md
  - Start:
      - Getting started: getting-started.md
      - Choosing a wavelet and a mode: choosing.md
      - From PyWavelets: migrating-from-pywavelets.md
      - From ptwt: migrating-from-ptwt.md
      - From pytorch_wavelets: migrating-from-pytorch-wavelets.md
  - Transforms:
      - Decimated: decimated.md
      - Stationary: stationary.md
      - Packets: packets.md
      - Continuous: continuous.md
      - Time-frequency analysis: timefreq.md
      - The dual tree: dual-tree.md
  - Using coefficients:
      - Thresholds and layouts: coefficients.md
      - Denoising: denoising.md
      - Features: features.md
      - Tables and recordings: series.md
      - Operator: operator.md
      - Layers: layers.md
      - The wavelet loss: loss.md
      - Recipes for networks: recipes.md
      - Plots: plots.md
  - Examples:
      - Overview: examples/README.md
      - Porting a script: examples/porting.ipynb
      - ECG: examples/ecg.ipynb
      - El Niño: examples/el-nino.ipynb
      - Event-related power: examples/event-related.ipynb
      - Compressed sensing: examples/compressed-sensing.ipynb
      - Training a wavelet: examples/learnable-wavelet.ipynb
  - Look-up:
      - Conventions: api.md
      - Reference: reference.md
      - PyTorch's features: pytorch.md
      - Performance: performance.md
      - Performance in detail: performance-details.md
      - Differences from PyWavelets: differences.md
      - Limits: limits.md
      - Troubleshooting: troubleshooting.md
      - Changelog: CHANGELOG.md
  - Contributing:
      - Architecture: architecture.md
      - Development: development.md

# With --strict, each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs

markdown_extensions:
  - pymdownx.highlight: { use_pygments: false }
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            filters: ["!^_", "^__call__$"]
            heading_level: 3
            line_length: 96
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
