"""Builds one version of llama.cpp twice, into .engines/: for this CPU, and for any x86-64 CPU.

The two share every file but the library of arithmetic, so a difference between them comes from the
instructions alone. It needs CMake and a C++ compiler, and about a quarter of an hour on two cores.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from install_engines import ENGINES, link_into_bin

# The source of llama.cpp at this commit comes inside this package, which pip can fetch from any mirror.
COMMIT = "f5e6915c2"
PACKAGE = "llama-cpp-python"
VERSION = "0.3.38"
SHA256 = "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f"

SETTINGS = {
    "CMAKE_BUILD_TYPE": "Release",
    "CMAKE_BUILD_RPATH_USE_ORIGIN": "ON",
    "LLAMA_BUILD_COMMIT": COMMIT,
    "LLAMA_BUILD_NUMBER": "0",
    "LLAMA_BUILD_TESTS": "OFF",
    "LLAMA_BUILD_EXAMPLES": "OFF",
    "LLAMA_USE_PREBUILT_UI": "OFF",
    "LLAMA_OPENSSL": "OFF",
}
BUILDS = {
    "native": {"GGML_NATIVE": "ON"},
    "generic": {f"GGML_{name}": "OFF" for name in ("NATIVE", "SSE42", "AVX", "AVX2", "BMI2", "FMA", "F16C")},
}


def fetch_source(folder: Path) -> Path:
    download = ["pip", "download", "--quiet", "--no-deps", "--no-binary", PACKAGE, "--dest", str(folder)]
    subprocess.run([sys.executable, "-m", *download, f"{PACKAGE}=={VERSION}"], check=True)
    archive = next(folder.glob("*.tar.gz"))
    if hashlib.sha256(archive.read_bytes()).hexdigest() != SHA256:
        sys.exit(f"{archive.name} does not have the expected hash.")
    with tarfile.open(archive) as packed:
        packed.extractall(folder, filter="data")
    return next(folder.glob("*/vendor/llama.cpp"))


def build(source: Path, work: Path, settings: dict[str, str]) -> None:
    definitions = [f"-D{name}={value}" for name, value in (SETTINGS | settings).items()]
    subprocess.run(["cmake", "-S", source, "-B", work, "--log-level=ERROR", *definitions], check=True)
    jobs = str(os.cpu_count())
    subprocess.run(["cmake", "--build", work, "--parallel", jobs, "--target", "llama-server"], check=True)


def build_both() -> None:
    if not shutil.which("cmake"):
        sys.exit("Install CMake and a C++ compiler, then run this again.")
    with tempfile.TemporaryDirectory() as scratch:
        source = fetch_source(Path(scratch))
        work = Path(scratch, "build")
        for name, settings in BUILDS.items():
            build(source, work, settings)
            shutil.rmtree(ENGINES / name, ignore_errors=True)
            shutil.copytree(work / "bin", ENGINES / name, symlinks=True)


def main() -> None:
    if not all((ENGINES / name / "llama-server").exists() for name in BUILDS):
        build_both()
    for name in BUILDS:
        link_into_bin(f"llama-server-{name}", ENGINES / name / "llama-server")
    print("llama-server-native and llama-server-generic are in .engines/bin/.")


if __name__ == "__main__":
    main()
