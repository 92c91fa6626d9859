site_name: einloom
site_dir: build/site
theme:
  name: readthedocs
  highlightjs: false
hooks: [docs/generated_pages.py]
exclude_docs: "*.py"
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            show_root_heading: true
            show_source: false
            show_if_no_docstring: true
            docstring_options: { warnings: false }
nav:
  - index.md
  - install.md
  - tutorial.md
  - Guides:
      - guides/chemistry.md
      - guides/tensor_networks.md
      - guides/circuits.md
      - guides/machine_learning.md
      - examples.md
  - Manual:
      - python.md
      - frameworks.md
      - packages.md
      - networks.md
      - linalg.md
      - blocks.md
      - math.md
      - cli.md
      - cutensor.md
  - C++:
      - api.md
      - operations.md
      - plans.md
      - tensor_maps.md
  - Reference:
      - reference/python.md
      - reference/cpp.md
      - glossary.md
      - performance.md
  - Inside:
      - architecture.md
      - families/small.md
      - families/tile.md
      - families/pedantic.md
      - families/box.md
      - families/fused.md
      - families/coupling.md
      - families/sliced.md
      - families/integer.md
      - families/ragged.md
