# How throughput and latency trade off as streams are added, and where more of them stop paying.
# Point the models at your own files.
title: Throughput by concurrency

context: 4096
repeats: 3
slo: ["ttft.p90 < 2 s", "tpot.p90 < 50 ms"]

workloads:
  sweep: {prompt_tokens: 512, output_tokens: 128, concurrency: [1, 2, 4, 8, 16, 32]}

profiles:
  vllm:
    engine: vllm
    model: models/Qwen3.5-9B-AWQ
    slots: 32
    args: --gpu-memory-utilization 0.84
  llamacpp:
    engine: llamacpp
    model: models/Qwen3.5-9B-Q6_K.gguf
    # Above its slots, the sweep measures llama.cpp's queue, and the runs say so.
    slots: 8
    args: --n-gpu-layers 999
