"""Measures how well each quantisation of the small model predicts a text, into data/measured-accuracy/.

The model reads each passage a token at a time, and its likeliest next token is held against the true one and
against the choice of the F16 weights. Nothing is sampled and nothing is timed, so the machine need not be quiet.
"""

from __future__ import annotations

import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

import benchtrail

STUDY = "measured-accuracy"
ENGINES = Path(".engines")
PASSAGES = 20
PASSAGE_TOKENS = 160
METRICS = {
    "accuracy": {"unit": "%", "better": "higher"},
    "accuracy_lost": {"unit": "%", "better": "lower"},
    "same_as_f16": {"unit": "%", "better": "higher"},
}


@dataclass(frozen=True)
class Profile:
    """Named as in the study measured-here, so that a page can put the two side by side."""

    name: str
    weights: str
    cache: str = "f16"


REFERENCE = Profile("F16 weights", "f16")
OTHERS = [
    Profile("llama.cpp", "q8_0"),
    Profile("Q4_0 weights", "q4_0"),
    Profile("q8_0 KV cache", "q8_0", "q8_0"),
    Profile("q4_0 KV cache", "q8_0", "q4_0"),
]


@contextmanager
def serving(profile: Profile) -> Iterator[httpx.Client]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        *(str(ENGINES / "bin/llama-server-native"), "--port", str(port), "--offline", "--threads", "1"),
        *("--model", str(ENGINES / f"models/smollm2-135m-{profile.weights}.gguf"), "--parallel", "1"),
        *("--flash-attn", "on", "--cache-type-k", profile.cache, "--cache-type-v", profile.cache),
        *("--ctx-size", "256", "--cache-ram", "0"),
    ]
    with (
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client,
    ):
        try:
            wait_until_ready(server, client)
            yield client
        finally:
            server.terminate()


def wait_until_ready(server: subprocess.Popen[bytes], client: httpx.Client) -> None:
    while server.poll() is None:
        with suppress(httpx.TransportError):
            if client.get("/health").is_success:
                return
        time.sleep(0.1)
    raise SystemExit("llama-server did not start. Run make engines llama-builds first.")


def passages_of(client: httpx.Client) -> list[list[int]]:
    text = Path("data", STUDY, "text.txt").read_text(encoding="utf-8")
    tokens = client.post("/tokenize", json={"content": text}).json()["tokens"]
    starts = range(0, PASSAGES * PASSAGE_TOKENS, PASSAGE_TOKENS)
    return [tokens[start : start + PASSAGE_TOKENS] for start in starts]


def predictions(client: httpx.Client, passage: list[int]) -> list[int]:
    """The likeliest token after each beginning of the passage."""
    chosen = []
    for length in range(1, len(passage)):
        request = {"prompt": passage[:length], "n_predict": 1, "top_k": 1, "return_tokens": True}
        chosen.append(client.post("/completion", json=request).raise_for_status().json()["tokens"][0])
    return chosen


def percent_equal(first: Sequence[int], second: Sequence[int]) -> float:
    return 100 * sum(one == other for one, other in zip(first, second, strict=True)) / len(first)


def main() -> None:
    of_reference: dict[int, list[int]] = {}
    for profile in (REFERENCE, *OTHERS):
        with (
            serving(profile) as client,
            benchtrail.record(STUDY, metrics=METRICS, profile=profile.name) as run,
        ):
            for index, passage in enumerate(passages_of(client)):
                chosen = predictions(client, passage)
                reference = of_reference.setdefault(index, chosen)
                accuracy = percent_equal(chosen, passage[1:])
                lost = percent_equal(reference, passage[1:]) - accuracy
                run.add(accuracy=accuracy, accuracy_lost=lost, same_as_f16=percent_equal(chosen, reference))
        print(f"{profile.name}: {run.result.accuracy.mean}", flush=True)


if __name__ == "__main__":
    main()
