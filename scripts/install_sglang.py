"""Installs SGLang for a CPU, and a small model, into .engines/. It needs Linux on x86-64.

SGLang has no wheel for a CPU, so this is its CUDA wheel without the kernels, on PyTorch's own attention.
Its protocol, metrics and log are the real ones. Its speed is not.
"""

from __future__ import annotations

import platform
import shutil
import subprocess
import sys
from pathlib import Path

from huggingface_hub import snapshot_download
from install_engines import ENGINES, MODEL, MODEL_FILES, link_into_bin

PREFIX = ENGINES / "sglang"
SITE_PACKAGES = PREFIX / "lib/python3.13/site-packages"
CONDA_PACKAGES = ("python=3.13", "pytorch=2.14.1=cpu_mkl*", "numpy=2.5.4", "uv=0.12.21")
REQUIREMENTS = Path(__file__).with_name("sglang-requirements.txt")
INSTALLED = PREFIX / REQUIREMENTS.name
"""A copy, written last, so that an interrupted install or a changed pin begins again."""


def create_environment() -> None:
    if not shutil.which("micromamba"):
        sys.exit("PyTorch comes from conda-forge. Install micromamba, then run make sglang again.")
    shutil.rmtree(PREFIX, ignore_errors=True)
    create = ["micromamba", "create", "-qy", "-p", str(PREFIX), "-c", "conda-forge"]
    subprocess.run([*create, *CONDA_PACKAGES], check=True)
    install = [PREFIX / "bin/uv", "pip", "install", "--quiet", "--python", PREFIX / "bin/python"]
    subprocess.run([*map(str, install), "--no-deps", "-r", str(REQUIREMENTS)], check=True)


def do_without_kernels() -> None:
    # It registers operators that PyPI's torchvision cannot load beside conda-forge's PyTorch.
    registrations = SITE_PACKAGES / "torchvision/_meta_registrations.py"
    # The file is a hard link into uv's cache, which writing to it would change too.
    registrations.unlink()
    registrations.touch()
    # Without kernels of its own, SGLang imports this one from vLLM. On a CPU it never calls it.
    (SITE_PACKAGES / "vllm").mkdir()
    (SITE_PACKAGES / "vllm/_custom_ops.py").write_text("rotary_embedding = None\n")


def main() -> None:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        sys.exit("This way of running SGLang without a GPU needs Linux on x86-64.")
    if not INSTALLED.exists() or INSTALLED.read_bytes() != REQUIREMENTS.read_bytes():
        create_environment()
        do_without_kernels()
        shutil.copyfile(REQUIREMENTS, INSTALLED)
    snapshot_download(MODEL, allow_patterns=MODEL_FILES, local_dir=ENGINES / "models/smollm2-135m")
    link_into_bin("sglang", PREFIX / "bin/sglang")
    print("SGLang and SmolLM2-135M are in .engines/.")


if __name__ == "__main__":
    main()
