# A whole investigation against the simulated server. It needs no hardware, and takes about a minute.
# Two of its profiles are meant to fail, so the run exits with 1.
title: A simulated investigation

command: benchtrail mock --port {port} --context 2048 --ttft 20 --token-gap 4 --jitter 0.05
repeats: 2

workloads:
  chat: {prompt_tokens: 256, output_tokens: 32, concurrency: 4}

profiles:
  baseline: {}
  smaller-weights:
    args: --token-gap 3 --seed 1
  speculation:
    args: --seed 2
  flash-attention:
    args: --token-gap 2 --model-fault long-garbage
    repeats: 1
  quantised-kv:
    args: --no-such-flag
