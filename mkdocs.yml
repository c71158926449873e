# `make docs` builds this. docs/site/hooks.py adds the pages that are not in docs/.
site_name: navkit
site_description: Pathfinding and crowds for Python games
site_dir: build/site
use_directory_urls: false  # so that the pages also open from disk
exclude_docs: /site/*.py
hooks: [docs/site/hooks.py]
watch: [README.md, CHANGELOG.md, examples, navkit]
extra_css: [site/style.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # the reader's own fonts, so that no page needs the network
  features: [content.code.copy, navigation.footer, navigation.indexes, navigation.tabs]

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            allow_inspection: false  # it reads the source, so nothing has to be compiled
            docstring_style: google
            docstring_options: {warn_missing_types: false}
            docstring_section_style: list
            extensions: [docs/site/hide_kernels.py]
            filters: ["!^_"]
            heading_level: 1
            inherited_members: true
            line_length: 80
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true

nav:
  - Start:
      - index.md
      - getting-started.md
      - tutorial.md
      - troubleshooting.md
      - porting.md
  - Manual:
      - Maps: [maps.md, grids.md, levels.md, terrain.md, editing.md, surfaces.md, baking.md, limits.md]
      - Paths: [paths.md, fields.md, replanning.md]
      - Agents: [agents.md, groups.md, vehicles.md, budget.md]
      - turns.md
      - In a game:
          [engines.md, drawing.md, saving.md, multiplayer.md, threads.md, command-line.md, shipping.md]
      - Other searches: [graphs.md, puzzles.md, algorithms.md, stepping.md]
  - Reference: [reference.md]  # followed by a page for each public name
  - The project:
      - benchmarks.md
      - reliability.md
      - architecture.md
      - contributing.md
      - Changelog: files/CHANGELOG.md
