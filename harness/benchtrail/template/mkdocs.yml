site_name: Benchmark reports

theme:
  name: material
  font: false
  icon:
    logo: material/chart-timeline-variant
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: custom
      accent: custom
      toggle: { icon: material/weather-night, name: Switch to dark mode }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      accent: custom
      toggle: { icon: material/weather-sunny, name: Switch to light mode }

plugins:
  - search
  - benchtrail:
      rules: 2  # what is probably a wrong number stops the build
      # names: [RTX 5060 Ti]  # lets names with numerals past the number check

markdown_extensions:
  - admonition
  - attr_list
  - footnotes
  - md_in_html
  - pymdownx.superfences
  - toc: { permalink: true }
