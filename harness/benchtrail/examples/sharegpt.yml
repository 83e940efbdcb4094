# Multi-turn chat in several languages, up to the load at which the server saturates.
# For ShareGPT itself, put its JSON file beside this one and give that name as prompts.
# Pin the model with revision: and its full commit.
title: Serving conversations

repeats: 2

workloads:
  conversations:
    prompts: multilingual
    output_tokens: 1024
    requests: 128
    concurrency: [8, 12, 16, 20, 24, 32, 48]

profiles:
  vllm:
    engine: vllm
    model: Qwen/Qwen3.6-27B-FP8
    context: 8192
    # As many as the highest level; with fewer, the upper levels would measure a queue.
    slots: 48
    args: >-
      --tensor-parallel-size 1 --data-parallel-size 1 --gpu-memory-utilization 0.90
      --reasoning-parser qwen3 --tool-call-parser qwen3_coder
