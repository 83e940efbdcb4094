# One option at a time against a baseline: attention, KV cache, speculation, quantisation, CUDA graphs,
# and constrained JSON. Point the models at your own files.
#
#   benchtrail compare --study options
#   benchtrail compare vllm-eager vllm-graphs
#   benchtrail compare profile=baseline,constrained=false profile=baseline,constrained=true
title: What each option is worth

context: 32768
slots: 1
repeats: 3
gpu_reserve_mib: 512

workloads:
  chat: {prompt_tokens: 512, output_tokens: 128}
  json: {json_schema: example, profiles: baseline}

profiles:
  baseline:
    engine: llamacpp
    model: models/Qwen3.5-9B-{quant}.gguf
    labels: {quant: Q6_K, attention: "off"}
    args: --n-gpu-layers 999 --flash-attn {attention}
  flash-attention:
    extends: baseline
    labels: {attention: "on"}
  quantised-kv:
    extends: flash-attention
    args: --cache-type-k q8_0 --cache-type-v q8_0
  speculation:
    extends: baseline
    # The draft must have the same vocabulary as the model.
    args: --model-draft models/draft.gguf --spec-type draft-simple
  smaller-weights:
    extends: baseline
    labels: {quant: Q4_K_M}
  vllm:
    engine: vllm
    model: models/Qwen3.5-9B-AWQ
    args: --gpu-memory-utilization 0.84
    matrix:
      execution:
        eager: {args: --enforce-eager}
        graphs: {}
