site_name: pan-profiler
site_dir: build/site
hooks: [docs/layout.py]
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            inherited_members: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            docstring_options: { warn_missing_types: false }
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - README.md
  - Guide:
      - docs/getting-started.md
      - docs/research.md
      - docs/tira.md
      - docs/python.md
  - Reference:
      - docs/commands.md
      - docs/posts.md
      - docs/inputs.md
      - docs/query-logs.md
      - docs/labels.md
      - docs/estimates.md
      - docs/evaluation.md
      - docs/editions.md
      - docs/scale.md
      - docs/model-format.md
      - docs/api.md
      - examples/README.md
      - CHANGELOG.md
      - docs/contributing.md
  - Evidence:
      - docs/groups.md
      - docs/methods.md
      - docs/stack.md
      - docs/calibration.md
      - docs/decisions.md
      - The default model: models/README.md
      - The model general: models/general/README.md
      - docs/benchmarks.md
      - docs/results.md
