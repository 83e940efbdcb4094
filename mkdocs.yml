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
      - Measured here: reports/measured-here.md
      - Compressors: reports/compressors.md
      - Number formats on an H200: reports/gpu-matmul.md
      - RTX 5060 Ti: reports/rtx-5060-ti.md
      - Tuning TTFT: reports/ttft-tuning.md
      - RTX 6000 Ada: reports/rtx-6000-ada.md
      - A simulated soak: reports/simulated-soak.md
  - Airflow: airflow.md
  - Manual:
      - A first report: manual/index.md
      - manual/glossary.md
      - Measure a program:
          - manual/timing.md
          - manual/recording.md
      - Measure an LLM server:
          - manual/measuring.md
          - manual/workloads.md
          - manual/studies.md
          - manual/engines.md
          - manual/guards.md
          - manual/telemetry.md
          - manual/cluster.md
      - Use results that you have:
          - manual/importing.md
          - manual/import-programs.md
          - manual/import-llm.md
          - manual/import-sheets.md
          - manual/import-gpu-logs.md
          - manual/tables.md
      - Write:
          - manual/writing.md
          - manual/figures.md
          - manual/verdicts.md
          - manual/history.md
          - manual/simulator.md
      - Share:
          - manual/publishing.md
          - manual/sharing.md
      - Read and check:
          - manual/reading.md
          - manual/reviewing.md
          - manual/repeating.md
          - manual/machines.md
      - Reference:
          - manual/commands.md
          - manual/macros.md
          - manual/study-keys.md
          - manual/metrics.md
          - manual/findings.md
          - manual/data.md
          - manual/limits.md
      - Why it works this way:
          - manual/typed-numbers.md
          - manual/rules.md
          - manual/statistics.md
          - manual/noise.md
          - manual/streams.md
          - manual/performance.md
          - manual/architecture.md
  - All runs: runs/index.md

plugins:
  - search
  - benchtrail:
      rules: 2
      module_name: scripts/manual_macros
      colors: { vLLM: 1, llama.cpp: 2, Ollama: 3 }
      unchecked: ["manual/*"]

markdown_extensions:
  - admonition
  - attr_list
  - def_list
  - footnotes
  - md_in_html
  - pymdownx.superfences
  - toc: { permalink: true }
