"""The memory that weights and KV cache take, as an engine's log tells it."""

from __future__ import annotations

import re

from benchtrail.collect.target import EngineName

_NUMBER = r"(\d{1,9}(?:\.\d{1,9})?)"
_BUFFER = re.compile(rf"(\S{{1,40}}) +(model|KV) buffer size = +{_NUMBER} MiB")
_OLLAMA = re.compile(rf'msg="(model weights|kv cache)" device=(\S+) size="{_NUMBER} ([KMG])iB"')
_VLLM = {
    "weights_gpu_mib": rf"(?:Model loading|Loading model weights) took {_NUMBER} ?Gi?B",
    "kv_gpu_mib": rf"Available KV cache memory: {_NUMBER} GiB",
}
# SGLang's GB are 2^30 bytes.
_SGLANG = {
    "weights_gpu_mib": rf"Load weight end\..{{0,300}}mem usage={_NUMBER} GB",
    "kv_gpu_mib": rf"\b(?:K|V|KV) size: {_NUMBER} GB",
}


def from_log(engine: EngineName, log: str) -> dict[str, float]:
    found: dict[str, float] = {}
    if engine in ("llamacpp", "ollama"):
        # llama.cpp first loads on paper, to see what fits, and then reports buffers of no size.
        for device, kind, size in _BUFFER.findall(log):
            key = _key(kind, device)
            found[key] = found.get(key, 0) + float(size)
        if not found:
            latest = {(kind, device): (size, unit) for kind, device, size, unit in _OLLAMA.findall(log)}
            for (kind, device), (size, unit) in latest.items():
                key = _key(kind, device)
                found[key] = found.get(key, 0) + float(size) * 1024 ** ("KMG".index(unit) - 1)
    elif engine in ("vllm", "sglang"):
        for key, pattern in (_VLLM if engine == "vllm" else _SGLANG).items():
            found[key] = 1024 * sum(map(float, re.findall(pattern, log)))
        if tokens := re.search(r"GPU KV cache size: (\d[\d,]{0,15}) tokens", log):
            found["kv_tokens"] = int(tokens[1].replace(",", ""))
    return {key: size for key, size in found.items() if size}


def _key(kind: str, device: str) -> str:
    on_host = device.startswith(("CPU", "AMX")) or device.endswith("_Host")
    return f"{'weights' if kind.startswith('model') else 'kv'}_{'host' if on_host else 'gpu'}_mib"
