"""A short form of repeating this project's own report, on real llama.cpp."""

import json
import re
import shutil
from pathlib import Path

import pytest

from support.browser import serving
from support.needs import engine_file
from support.project import Project

pytestmark = pytest.mark.engine

ROOT = Path(__file__).parents[3]
PAGE = "reports/measured-here/index.html"


@pytest.fixture
def published(tmp_path_factory):
    """The report and its data, without the rest of the site."""
    project = Project(tmp_path_factory.mktemp("published"))
    for study in ("measured-here", "measured-accuracy"):
        shutil.copytree(ROOT / "data" / study, project.data / study)
    page = (ROOT / "docs/reports/measured-here.md").read_text()
    project.write("docs/reports/measured-here.md", re.sub(r"\]\([^)]*\.md[^)]*\)", "](../index.md)", page))
    plugin = {"benchtrail": {"rules": 2, "unchecked": ["*"], "colors": {"llama.cpp": 1}}}
    project.write("mkdocs.yml", json.dumps({"site_name": "A", "theme": "material", "plugins": [plugin]}))
    project.build("# Home")
    return project


def test_a_stranger_measures_two_profiles_and_hears_of_every_claim(project, published):
    program = f"llama-server-native={engine_file('bin/llama-server')}"
    models = engine_file("models/smollm2-135m-q8_0.gguf").parent
    short = ("--only", "llama.cpp,Ollama", "--repeats", 1, "--no-guards")
    with serving(published.site) as url:
        programs = ("--program", program, "--program", f"ollama={engine_file('bin/ollama')}")
        flags = (*programs, "--model", models, *short, "--yes", "--json")
        result = json.loads(project.cli("repeat", url, "--study", "measured-here", *flags).stdout)
    claims = {claim["text"]: claim for claim in result["claims"]}
    assert [claim["text"] for claim in result["claims"]] == [
        entry["text"] for entry in published.trail(PAGE) if "claim" in entry
    ]
    # Both engines read one file with one template.
    assert claims["the same prompt length"]["here"] == pytest.approx(1, rel=0.02)
    assert claims["the same prompt length"]["holds"] is True
    assert claims["over twice as fast"]["holds"] is None
    assert len(project.show("measured-here")) == len(published.show("measured-here")) + 3
