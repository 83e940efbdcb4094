title: Chat serving on an RTX 6000 Ada
source:
  title: "Qwen3.6-27B-FP8 on One RTX 6000 Ada: Fast TTFT, 668 tok/s Peak Throughput [Benchmark]"
