# How fast a prompt is read at each length, and how much a full cache slows the reply.
# Point the model at your own file.
title: Prefill and depth

engine: llamacpp
model: models/Qwen3.5-9B-Q6_K.gguf
args: --n-gpu-layers 999
slots: 1

workloads:
  prefill: {prompt_tokens: [512, 2048, 8192, 28000], output_tokens: 8, requests: 20, warmup: 1}
  depth: {depth: [0, 8192, 28500], prompt_tokens: 128, output_tokens: 128, requests: 22}
  deep: {depth: 57000, prompt_tokens: 128, output_tokens: 128, requests: 22, profiles: context-64k}

profiles:
  context-32k: {context: 32768}
  context-64k: {context: 65536}
