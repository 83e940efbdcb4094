title: Tuning TTFT on the RTX 5060 Ti
source:
  title: A vendor's page on TTFT p99 for the RTX 5060 Ti 16 GB
  note: Its own title is not known.
