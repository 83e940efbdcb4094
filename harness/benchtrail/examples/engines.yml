# Four engines on one GPU. llama.cpp and Ollama load the very same GGUF file.
# Point the models at your own files, and pin each repository with revision: and its full commit.
title: Engines compared

context: 8192
slots: 4
repeats: 3
gpu_reserve_mib: 512

workloads:
  chat: {prompt_tokens: 512, output_tokens: 128, concurrency: [1, 4]}

profiles:
  llamacpp:
    engine: llamacpp
    model: models/Qwen3.5-9B-Q6_K.gguf
    args: --n-gpu-layers 999
  ollama:
    engine: ollama
    model: models/Qwen3.5-9B-Q6_K.gguf
  vllm:
    engine: vllm
    model: models/Qwen3.5-9B-AWQ
    args: --gpu-memory-utilization 0.84
  sglang:
    engine: sglang
    model: models/Qwen3.5-9B-AWQ
    args: --mem-fraction-static 0.84
