site_name: hetermpc
site_description: What would this person say at this point of this conversation?
site_dir: build/site
use_directory_urls: false  # so that the site also opens from disk
theme:
  name: readthedocs
  highlightjs: false  # which would be fetched from another host
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [build/installed]
          options:
            docstring_style: google
            docstring_options:
              warn_missing_types: false
            heading_level: 3
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - Tutorials: [own-data.md, perspective.md]
  - Data: [formats.md, exports.md, messengers.md, threads.md, personas.md, privacy.md]
  - Models: [training.md, causal.md, asking.md, evaluation.md, ratings.md, storage.md]
  - Measurements: [quality.md, results.md, speed.md]
  - The code: [extending.md, architecture.md, contributing.md]
  - Look-up: [api.md, reference.md, glossary.md, papers.md]
