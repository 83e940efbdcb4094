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

ENGINES = (Path(__file__).parent.parent / ".engines").resolve()
# Each has a prefix of its own: beside llama.cpp's libggml, Ollama aborts when it loads a model.
PACKAGES = {
    "llama.cpp": ("llama.cpp=9222=cpu*", ("llama-server", "llama-quantize")),
    "ollama": ("ollama=0.24.0=cpu*", ("ollama",)),
}
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEL_FILES = ["*.json", "merges.txt", "model.safetensors"]


def install(prefix: Path, package: str, programs: tuple[str, ...]) -> None:
    if not (prefix / "bin" / programs[0]).exists():
        if not shutil.which("micromamba"):
            sys.exit("The engines come from conda-forge. Install micromamba, then run make engines again.")
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", package], check=True
        )
    for program in programs:
        link_into_bin(program, prefix / "bin" / program)


def link_into_bin(name: str, program: Path) -> None:
    """`program` is below .engines/. The link is relative, so that the folder can be moved."""
    link = ENGINES / "bin" / name
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(".." / program.relative_to(ENGINES))


def main() -> None:
    for folder, (package, programs) in PACKAGES.items():
        install(ENGINES / folder, package, programs)
    models = ENGINES / "models"
    models.mkdir(exist_ok=True)
    # Written under another name first, so that an interrupted install leaves no half model.
    partial, full_precision = models / "partial.gguf", models / "smollm2-135m-f16.gguf"
    if not full_precision.exists():
        convert(Path(snapshot_download(MODEL, allow_patterns=MODEL_FILES)), partial)
        partial.rename(full_precision)
    for kind in ("Q8_0", "Q4_0"):
        if not (quantised := models / f"smollm2-135m-{kind.lower()}.gguf").exists():
            quantise = [ENGINES / "bin" / "llama-quantize", full_precision, partial, Path(kind)]
            subprocess.run(quantise, check=True, capture_output=True)
            partial.rename(quantised)
    print("llama.cpp, Ollama and SmolLM2-135M are in .engines/.")


if __name__ == "__main__":
    main()
