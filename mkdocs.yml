site_name: benchtrail
site_description: Benchmark reports in which no number is typed by hand

theme:
  name: material
  font: false
  icon:
    logo: material/chart-timeline-variant
  features: [navigation.tabs, navigation.indexes, content.code.copy]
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
      unchecked: ["manual/*"]

markdown_extensions:
  - admonition
  - attr_list
  - def_list
  - footnotes
  - md_in_html
  - pymdownx.superfences
  - toc: { permalink: true }
