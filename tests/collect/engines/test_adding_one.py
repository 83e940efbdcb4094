"""A new engine and a new kind of request are one file each, here added to a copy of the package."""

import json
import os
import shutil
from pathlib import Path

import benchtrail

ENGINE = """
    from benchtrail.collect.engines.engine import Details, Engine

    class Toy(Engine):
        name = "toy"
        owner = "benchtrail-mock"
        takes_ignore_eos = True

        def details(self, endpoint, model, listed):
            return Details(version="7.1", slots=3)

    ENGINE = Toy()
"""
API = """
    from benchtrail.collect.apis.openai_style import OpenAiStyle

    class Shout(OpenAiStyle):
        path = "/v1/completions"

        def body(self, options, messages, max_tokens):
            return {**self.common_fields(options, max_tokens), "prompt": messages[-1]["content"].upper()}

    API = Shout()
"""


def test_both_are_offered_recognised_and_used(project, serve):
    shutil.copytree(Path(benchtrail.__file__).parent, project.folder / "copy/benchtrail")
    project.write("copy/benchtrail/collect/engines/known/toy.py", ENGINE)
    project.write("copy/benchtrail/collect/apis/kinds/shout.py", API)

    def output(*arguments):
        with project.start(*arguments, env={**os.environ, "PYTHONPATH": "copy"}) as command:
            stdout, stderr = command.communicate()
        assert command.returncode == 0, stderr
        return stdout

    for text in (output("run", "--help"), output("schema")):
        assert "toy" in text and "shout" in text
    mock = serve()
    output("run", "--url", mock.url, "--api", "shout", "--requests", 2, "--output-tokens", 4, "--no-guards")
    (file,) = project.data.glob("*/runs/*/run.json")
    engine = json.loads(file.read_bytes())["engine"]
    assert (engine["name"], engine["version"], engine["slots"]) == ("toy", "7.1", 3)
    assert mock.bodies[-1]["ignore_eos"] and mock.bodies[-1]["prompt"].isupper()
