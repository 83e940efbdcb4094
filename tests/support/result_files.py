"""Files to import: real ones in files/, and made-up ones in the layouts of vLLM, SGLang and nvidia-smi."""

import json
from datetime import timedelta
from pathlib import Path

import numpy as np

FILES = Path(__file__).parents[1] / "importers/files"
ARRAYS = ("input_lens", "output_lens", "ttfts", "itls", "generated_texts", "errors")


def vllm(count=120, empty=0, seed=0, detailed=False, **keys):
    """The summary is worked out as old releases do it: an empty reply is completed, with a TTFT of zero."""
    random = np.random.default_rng(seed)
    lengths = [0] * empty + random.integers(2, 12, count - empty).tolist()
    ttfts = [0.0] * empty + random.uniform(0.1, 0.9, count - empty).tolist()
    itls = [random.uniform(0.01, 0.03, max(length - 1, 0)).tolist() for length in lengths]
    result = {
        "date": "20260301-120100",
        "backend": "vllm",
        "model_id": "org/model-8b",
        "num_prompts": count,
        "request_rate": "inf",
        "max_concurrency": 8,
        "duration": 20.0,
        "completed": count,
        "total_input_tokens": 50 * count,
        "total_output_tokens": sum(lengths),
        "request_throughput": count / 20,
        "output_throughput": sum(lengths) / 20,
        "total_token_throughput": (50 * count + sum(lengths)) / 20,
    }
    samples = {
        "ttft": ttfts,
        "tpot": [np.mean(gaps) for gaps in itls if gaps],
        "itl": [gap for gaps in itls for gap in gaps],
    }
    for name, seconds in samples.items():
        for statistic, take in (("mean", np.mean), ("median", np.median), ("std", np.std)):
            result[f"{statistic}_{name}_ms"] = take(seconds or 0) * 1000
        result[f"p99_{name}_ms"] = np.percentile(seconds or 0, 99) * 1000
    if detailed:
        arrays = ([50] * count, lengths, ttfts, itls, ["a private reply"] * count, [""] * count)
        result |= dict(zip(ARRAYS, arrays, strict=True))
    return result | keys


def sglang(**keys):
    result = vllm(**keys)
    for key in ("date", "model_id", "num_prompts"):
        del result[key]
    return result | {
        "backend": "sglang",
        "dataset_name": "random",
        "random_input_len": 50,
        "random_output_len": 12,
        "request_rate": float("inf"),
        "total_throughput": result.pop("total_token_throughput"),
        "total_output_tokens_retokenized": result["total_output_tokens"],
        "median_e2e_latency_ms": 640.0,
        "accept_length": None,
        "server_info": {"model_path": "/home/ann/models/tiny", "api_key": "hunter2", "host": "box.corp"},
    }


def lines(*results):
    return "".join(json.dumps(result) + "\n" for result in results)


def gpu_log(start, temperatures, header=True):
    """A sample a second, at a steady 100 W."""
    rows = [
        f"{start + timedelta(seconds=second):%Y/%m/%d %H:%M:%S}.000, {temperature}, 100.00 W"
        for second, temperature in enumerate(temperatures)
    ]
    return "\n".join([*["timestamp, temperature.gpu, power.draw [W]"] * header, *rows, ""])


def imported(project, content, *flags, name="result.json"):
    """The study's runs after importing a file, or some text or result written to one."""
    if not isinstance(content, Path):
        content = project.write(name, (content if isinstance(content, str) else lines(content)).encode())
    project.cli("import", content, "--study", "s", *flags)
    return project.show("s")


def figures(run):
    return {name: metric["value"] for name, metric in run["metrics"].items()}


def codes(run):
    return {finding["code"] for finding in run["findings"]}


def stored_bytes(project):
    return {path: path.is_file() and path.read_bytes() for path in project.data.rglob("*")}
