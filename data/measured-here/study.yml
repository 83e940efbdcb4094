# `make measure` installs the engines and runs this. Let nothing else run meanwhile.
title: SmolLM2-135M on one CPU core
setup: |
  In a clone of benchtrail, "make engines llama-builds sglang" installs every engine and makes the model files from
  HuggingFaceTB/SmolLM2-135M-Instruct. Then add: --program CLONE/.engines/bin --model CLONE/.engines/models
baseline: llama.cpp
repeats: auto
precision: 5%
budget: 20m
context: 256
slots: 1
model: .engines/models/smollm2-135m-q8_0.gguf

# A sentinel fills the whole context, which is slow on a CPU, so the guards are fewer than the default.
guards:
  builtin: false
  sentinels: 1
  goldens:
    - { prompt: "What is the capital of France?", expect: Paris, max_tokens: 12 }

# Each engine gets one thread, so that the other core is free for the client that times it.
profiles:
  llama.cpp:
    engine: llama.cpp
    command: .engines/bin/llama-server-native
    args: --threads 1 --offline --flash-attn on -lv 4
    workloads: [chat, four users]
  generic build:
    extends: llama.cpp
    command: .engines/bin/llama-server-generic
    workloads: [chat]
  Ollama:
    command: .engines/bin/ollama
    parameters: { num_thread: 1 }
    # The model's own chat template, which Ollama would otherwise replace with another.
    template: |
      <|im_start|>system
      You are a helpful AI assistant named SmolLM, trained by Hugging Face<|im_end|>
      {{ range .Messages }}<|im_start|>{{ .Role }}
      {{ .Content }}<|im_end|>
      {{ end }}<|im_start|>assistant
    workloads: [chat]
  SGLang:
    command: .engines/bin/sglang serve
    model: .engines/models/smollm2-135m
    args: --device cpu --attention-backend torch_native --max-total-tokens 2048 --skip-server-warmup
    env: { TORCHDYNAMO_DISABLE: "1", OMP_NUM_THREADS: "1" }
    workloads: [chat]
    repeats: 4

  F16 weights:
    extends: llama.cpp
    model: .engines/models/smollm2-135m-f16.gguf
    workloads: [chat]
  Q4_0 weights:
    extends: llama.cpp
    model: .engines/models/smollm2-135m-q4_0.gguf
    workloads: [chat]

  four slots:
    extends: llama.cpp
    slots: 4
    workloads: [chat, four users]

  f16 KV cache:
    extends: llama.cpp
    context: 1024
    workloads: [long context]
  q8_0 KV cache:
    extends: f16 KV cache
    args: --cache-type-k q8_0 --cache-type-v q8_0
  q4_0 KV cache:
    extends: f16 KV cache
    args: --cache-type-k q4_0 --cache-type-v q4_0

  # These two are broken on purpose, to show what a report makes of that.
  wrong RoPE base:
    extends: llama.cpp
    context: 1024
    args: --rope-freq-base 1000
    guards: { sentinels: 2 }
    workloads: [chat]
    repeats: 1
  q8_0 KV cache without flash attention:
    extends: q8_0 KV cache
    args: --flash-attn off
    repeats: 1

workloads:
  chat: { prompt_tokens: 96, output_tokens: 32, requests: 5, warmup: 1 }
  four users: { prompt_tokens: 96, output_tokens: 32, requests: 8, warmup: 1, concurrency: 4 }
  long context: { prompt_tokens: 48, depth: 896, output_tokens: 32, requests: 5, warmup: 1 }
