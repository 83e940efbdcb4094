site_name: benchtrail
site_description: Benchmark reports in which no number is typed by hand

theme:
  name: material
  font: false
  icon:
    logo: material/chart-timeline-variant
  features: [navigation.tabs, navigation.sections, content.code.copy]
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

extra_css: [assets/site.css]

nav:
  - Home: index.md
  - Reports:
      - RTX 5060 Ti: reports/rtx-5060-ti.md
      - Tuning TTFT: reports/ttft-tuning.md
      - RTX 6000 Ada: reports/rtx-6000-ada.md
      - Measured here: reports/measured-here.md
      - Number formats on an H200: reports/gpu-matmul.md
      - A simulated soak: reports/simulated-soak.md
  - Airflow: airflow.md
  - Manual:
      - A first report: manual/index.md
      - Get data:
          - manual/timing.md
          - manual/recording.md
          - manual/measuring.md
          - manual/workloads.md
          - manual/streams.md
          - manual/studies.md
          - manual/engines.md
          - manual/guards.md
          - manual/telemetry.md
          - manual/cluster.md
          - manual/noise.md
          - manual/tables.md
      - Import data:
          - manual/importing.md
          - manual/import-programs.md
          - manual/import-llm.md
          - manual/import-sheets.md
          - manual/import-gpu-logs.md
      - Report it:
          - manual/writing.md
          - manual/figures.md
          - manual/typed-numbers.md
          - manual/rules.md
          - manual/verdicts.md
          - manual/simulator.md
          - manual/reading.md
          - manual/reviewing.md
          - manual/publishing.md
          - manual/sharing.md
      - Repeat and follow it:
          - manual/machines.md
          - manual/repeating.md
          - manual/history.md
      - Reference:
          - manual/metrics.md
          - manual/statistics.md
          - manual/findings.md
          - manual/data.md
          - manual/commands.md
          - manual/performance.md
          - manual/limits.md
          - manual/architecture.md
  - All runs: runs/index.md

plugins:
  - search
  - benchtrail:
      rules: 2
      module_name: scripts/manual_macros
      colors: { vLLM: 1, llama.cpp: 2, eight slots: 2, Ollama: 3 }
      unchecked: ["manual/*"]

markdown_extensions:
  - admonition
  - attr_list
  - def_list
  - footnotes
  - md_in_html
  - pymdownx.superfences
  - toc: { permalink: true }
