# A model too large for the card: squeezed onto it, or with its experts in host memory.
# Point the models at your own files. At verbosity 4, llama.cpp logs where its weights and KV cache went.
title: Expert offload

engine: llamacpp
args: --n-gpu-layers 999 --verbosity 4
context: 8192
slots: 1
repeats: 2
gpu_reserve_mib: 1024

workloads:
  chat: {prompt_tokens: 512, output_tokens: 128}

profiles:
  dense:
    model: models/dense-30B-IQ3_XXS.gguf
  experts-on-host:
    model: models/Qwen3-30B-A3B-Q4_K_M.gguf
    args: --n-cpu-moe {host_layers}
    matrix:
      host_layers: [48, 36, 24]
