title: RTX 5060 Ti in a PowerEdge R740
source:
  title: "RTX 5060 Ti 16 GB as an LLM server: 69 to 407 tokens per second, and the thermal wall"
  date: measured August 2026
