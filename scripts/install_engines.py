"""Installs llama.cpp, Ollama and a small model into .engines/, for the real-engine tests and studies.

It takes about a minute and 2 GB, and skips whatever is there already.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
from pathlib import Path

from huggingface_hub import snapshot_download
from smollm2_to_gguf import convert

ENGINES = Path(__file__).resolve().parent.parent / ".engines"
PACKAGES = ("llama.cpp=9222=cpu*", "ollama=0.24.0=cpu*")
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def main() -> None:
    if not all((ENGINES / "bin" / program).exists() for program in ("llama-server", "ollama")):
        if not shutil.which("micromamba"):
            sys.exit("The engines come from conda-forge. Install micromamba, then run make engines again.")
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", ENGINES, "-c", "conda-forge", *PACKAGES], check=True
        )
    models = ENGINES / "models"
    models.mkdir(exist_ok=True)
    # Written under another name first, so that an interrupted install leaves no half model.
    partial, full_precision = models / "partial.gguf", models / "smollm2-135m-f16.gguf"
    if not full_precision.exists():
        convert(
            Path(snapshot_download(MODEL, allow_patterns=["*.json", "merges.txt", "model.safetensors"])),
            partial,
        )
        partial.rename(full_precision)
    for kind in ("Q8_0", "Q4_0"):
        if not (quantised := models / f"smollm2-135m-{kind.lower()}.gguf").exists():
            quantise = [ENGINES / "bin" / "llama-quantize", full_precision, partial, Path(kind)]
            subprocess.run(quantise, check=True, capture_output=True)
            partial.rename(quantised)
    print("llama.cpp, Ollama and SmolLM2-135M are in .engines/.")


if __name__ == "__main__":
    main()
