import json
import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from benchtrail.cli.commands.init import EXAMPLES
from benchtrail.collect.spec import spelled
from benchtrail.collect.study.file.reader import from_file
from benchtrail.errors import UserError
from benchtrail.runs.disk.yaml_document import YamlDocument
from support.needs import ROOT

# Only ever planned, never connected to.
URL = "url: http://127.0.0.1:9\n"
MANUAL = ROOT / "docs" / "manual"


@pytest.fixture
def plan(project, study):
    return lambda text, *flags, **options: (
        project.cli("run", study(text, **options), "--dry-run", *flags).stdout
    )


def profiles(project, study, text):
    found = from_file(project.folder / study(text), {}, str)
    return {named.name: named.profile for named in found.profiles}


def test_one_line_is_a_study_and_a_dry_run_stores_nothing(plan, project):
    assert "1 profile, 1 launch, 1 run" in plan(URL, workloads=None)
    assert not (project.data / "s" / "runs").exists()


def test_a_profile_inherits_keys_adds_arguments_and_can_take_keys_out(project, study):
    found = profiles(project, study, """
        engine: llama.cpp
        context: 512
        profiles:
          base:
            abstract: true
            model: m-{quant}.gguf
            args: -t 1
            env: {A: 1, B: on}
          q4: {extends: base, labels: {quant: Q4}, args: [-fa, on], env: {B: null, C: 007}}
          big: {extends: q4, context: null}
    """)  # fmt: skip
    assert list(found) == ["q4", "big"]
    assert (found["q4"].model, found["q4"].args) == ("m-Q4.gguf", ["-t", "1", "-fa", "on"])
    assert found["big"].env == {"A": "1", "C": "007"}
    assert (found["q4"].context, found["big"].context) == (512, None)


@pytest.mark.filterwarnings("ignore:.*does not reach the engine")
def test_a_matrix_makes_a_labelled_profile_of_each_combination(project, study):
    found = profiles(project, study, """
        profiles:
          a:
            command: [serve, --port, {port}, "--build={build}", '{"x": {"y": 1}}', "{{literal}}"]
            matrix:
              build: [1.10, 1.1]
              flash: {off: , on: {args: -fa}}
              context: 256
    """)  # fmt: skip
    assert list(found) == ["a-1.10-off-256", "a-1.10-on-256", "a-1.1-off-256", "a-1.1-on-256"]
    chosen = found["a-1.10-on-256"]
    assert chosen.labels == {"build": "1.10", "flash": "on", "context": "256"}
    assert chosen.command[2:] == ["{port}", "--build=1.10", '{"x": {"y": 1}}', "{literal}"]
    assert (chosen.args, chosen.context) == (["-fa"], 256)


def test_numbers_in_a_request_body_are_numbers_however_they_are_spelled(project, study):
    found = profiles(project, study, URL + "body: {top_p: 0.90, a: '0.90', b: True, c: 1e-3, d: null}")
    assert found[""].body == {"top_p": 0.9, "a": "0.90", "b": True, "c": 0.001, "d": None}


def test_yaml_anchors_and_merges_work(project, study):
    found = profiles(project, study, f"profiles:\n  a: &a\n    {URL}    slots: 1\n  b: {{<<: *a, slots: 2}}")
    assert (found["b"].url, found["b"].slots) == ("http://127.0.0.1:9", 2)


def test_repeats_are_interleaved_so_that_every_profile_has_the_same_mean_position(plan):
    order = re.findall(r"\d+\. (\w), repeat (\d)", plan(URL + "repeats: 4\nprofiles: {a: , b: , c: }"))
    assert [repeat for _, repeat in order] == list("111222333444")
    assert len({sum(i for i, (name, _) in enumerate(order) if name == profile) for profile in "abc"}) == 1


def test_only_picks_by_name_matrix_or_pattern(plan):
    text = URL + "profiles: {a: {matrix: {x: [1, 2]}}, b1: , b2: , c: }"
    assert re.findall(r"\. (\S+), repeat", plan(text, "--only", "a,c")) == ["a-1", "a-2", "c"]
    assert re.findall(r"\. (\S+), repeat", plan(text, "--only", "b*", "--only", "a-2")) == ["a-2", "b1", "b2"]


def test_workloads_can_be_for_some_profiles_and_take_the_studys_slo(project, study):
    workloads = "{w: , x: {slo: e2e.p50 < 2 s}, y: {profiles: b}}"
    file = study(URL + "slo: ttft.p50 < 1 s\nprofiles: {a: , b: , c: {workloads: x}}", workloads)
    profiles = from_file(project.folder / file, {}, str).profiles
    assert [list(named.workloads) for named in profiles] == [["w", "x"], ["w", "x", "y"], ["x"]]
    assert [workload.slo[0][:3] for workload in profiles[0].workloads.values()] == ["ttf", "e2e"]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (URL + "repeat: 2", 2, 'Did you mean "repeats"?'),
        (URL + "profiles:\n  a:\n    contxt: 1", 4, 'Did you mean "context"?'),
        (URL + "workloads:\n  w:\n    prompt-tokens: 1", 4, 'Did you mean "prompt_tokens"?'),
        (URL + "guards:\n  goldens:\n    - prompt: a\n      expects: b", 5, 'Did you mean "expect"?'),
        (URL + "guards:\n  goldens:\n    - expect: b", 4, "is missing"),
        (URL + "guards: {goldens: [{prompt: a, pattern: '('}]}", 2, "not a regular expression"),
        (URL + "gate:\n  max_tmp: 80", 3, 'Did you mean "max_temp"?'),
        (URL + "profiles:\n  a:\n    slots: many\n  b: {extends: a}", 4, "not 'many'"),
        (URL + "repeats: 0", 2, "Write 1 to 1000, or auto"),
        (URL + "repeats: yes", 2, "not a number of repeats"),
        (URL + "context: true", 2, "number"),
        (URL + "slo: fast", 2, "fast"),
        (URL + "profiles:\n  a: {extends: bas}\n  base:", 3, 'Did you mean "base"?'),
        (URL + "profiles:\n  a: {extends: b}\n  b: {extends: a}", 4, "a → b → a"),
        (URL + "profiles:\n  a: {abstract: true, modle: x}", 3, 'Did you mean "model"?'),
        (URL + "profiles:\n  - a", 2, "should hold names"),
        (URL + "profiles:\n  a: fast", 3, "should hold keys"),
        (URL + "profiles:\n  a: {workloads: [chat]}", 3, 'no workload "chat"'),
        (URL + "profiles:\n  a: {matrix: {x: [1]}}\n  a-1:", 4, 'two profiles are named "a-1"'),
        (URL + "baseline: b\nprofiles: {a: }", 2, 'no profile "b"'),
        (URL + "guards: {reference: b}\nprofiles: {a: }", 2, 'no profile "b"'),
        (URL + "workloads:\n  w: {profiles: b}", 3, 'no profile "b"'),
        (URL + "workloads:\n  concurrency: 4", 3, "is not a workload"),
        (URL + "labels: {ttft: 1}", 2, "would hide a built-in name"),
        (URL + "labels: {depth: 1}", 2, 'use the label "depth"'),
        (URL + "matrix: {x: []}", 2, "no values"),
        (URL + "matrix:\n" + "".join(f"  k{n}: [1, 2, 3, 4]\n" for n in range(20)), 2, "more than 1000"),
        (URL + "profiles:\n  a:\n    args: -x", 3, "runs already"),
        (URL + "slots: 1\nslots: 2", 3, "here twice, also on line 2"),
        (URL + "title: a: b", 2, "not valid YAML"),
        (URL + "\ttitle: a", 2, "not valid YAML"),
        (URL + "title: !!python/name:os.getcwd", 2, "tags"),
        (URL + "---\n" + URL, 2, "second document"),
        (URL + "body: &a [*a]", 2, "refers to nothing"),
        (URL + "body: " + "[" * 5000, 2, "nested more than 32 deep"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(50)), 32, "nested more"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(20)),
            5,
            "aliases",
        ),
        ("url: localhost:8080", 1, "not an HTTP address"),
        ("command: serve --port {prot}", 1, 'Did you mean "port"?'),
        ("command: serve --port {port} > log", 1, "no shell"),
        ("command: serve '--port {port}", 1, "No closing quotation"),
        ("profiles:\n  a: {command: serve}", 2, "--port {port}"),
        ("profiles:\n  a: {command: 'docker run -d -p {port}:80 image'}", 2, "--detach"),
        ("profiles:\n  a: {engine: ollama, model: llama3}", 2, "OLLAMA_MODELS"),
        ("profiles:\n  a: {engine: vllm}", 2, "no model"),
        ("profiles:\n  a: {model: m}", 2, "neither where"),
        ("- a", 1, "not a list of keys"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_mistake_is_named_with_its_line(project, study, text, line, words):
    message = project.cli("run", study(text, workloads=None), "--dry-run", exit_code=2).stderr
    assert message.startswith(f"data/s/study.yml:{line}: "), message
    assert words in message


def test_several_mistakes_are_reported_at_once(project, study):
    file = study(URL + "titel: x\nprofiles: {a: {slot: 1}}", "{w: {request: 1}}")
    assert "3 problems." in project.cli("run", file, "--dry-run", exit_code=2).stderr


def test_a_file_that_only_cites_a_source_is_valid_and_has_nothing_to_run(project, study):
    file = study("title: 2026\nsource: {title: A post, authors: [A, B], date: 2026-08-01}", workloads=None)
    assert "nothing to run" in project.cli("run", file, "--dry-run", exit_code=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same_plan(project, plan, encoding):
    text = URL + "labels: {Größe: groß}\n"
    expected = plan(text, workloads=None)
    project.write("data/s/study.yml", text.replace("\n", "\r\n").encode(encoding))
    assert project.cli("run", "data/s", "--dry-run").stdout == expected


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--concurrency", "4"], "--concurrency: this is for use without a study file"),
        (["--only", "bb"], 'Did you mean "b"?'),
        (["--repeats", "x"], '--repeats: "x" is not a number of repeats'),
        (["--label", "x"], "--label"),
        (["--study", "../x"], "cannot be the name of a study"),
    ],
)
def test_a_bad_flag_is_named(project, study, flags, words):
    assert (
        words in project.cli("run", study(URL + "profiles: {b: }"), *flags, "--dry-run", exit_code=2).stderr
    )


@given(st.from_regex(r"[-+]?[0-9a-fA-Fx_.eE]{1,9}|true|True|no|on|\d\d:\d\d", fullmatch=True))
def test_text_without_quotes_keeps_its_spelling(tmp_path_factory, text):
    file = tmp_path_factory.getbasetemp() / "spelling.yml"
    file.write_text(f"labels:\n  x: {text}\n")
    assert spelled(YamlDocument(file).data["labels"]["x"]) == text


_KEYS = st.sampled_from(
    "profiles workloads matrix extends abstract labels args command url guards goldens env model engine a b".split()
)
_VALUES = st.sampled_from([None, True, 1, "a", "{a}", "vllm", "http://h", "'", ""])


@given(
    st.dictionaries(
        _KEYS,
        st.recursive(
            _VALUES,
            lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner, max_size=3),
            max_leaves=6,
        ),
        max_size=4,
    )
)
def test_any_shape_of_file_is_a_study_or_a_clear_error(tmp_path_factory, fields):
    file = tmp_path_factory.getbasetemp() / "shape.yml"
    file.write_text(json.dumps({"url": "http://h", "profiles": {"a": fields}} if len(fields) % 2 else fields))
    try:
        assert all(named.workloads for named in from_file(file, {}, str).profiles)
    except UserError as error:
        assert "shape.yml:1: " in str(error)


def test_every_ready_made_study_passes_a_dry_run_and_the_schema(project):
    project.cli("init", ".", *(word for name in EXAMPLES for word in ("--example", name)))
    validator = Draft202012Validator(json.loads(project.cli("schema").stdout))
    assert {"engines", "concurrency", "depth", "options", "offload", "ttft", "sharegpt"} <= set(EXAMPLES)
    for name in EXAMPLES:
        assert f"Study {name}: " in project.cli("run", f"data/{name}/study.yml", "--dry-run").stdout
        validator.validate(yaml.safe_load((project.data / name / "study.yml").read_text()))
    assert not validator.is_valid({"profiles": {"a": {"contxt": 1}}})
    assert "exists already" in project.cli("init", ".", "--example", "ttft", exit_code=2).stderr


def test_the_manuals_studies_pass_a_dry_run(plan):
    pages = "".join(
        (MANUAL / f"{name}.md").read_text() for name in ("studies", "engines", "guards", "verdicts")
    )
    examples = re.findall(r"```yaml[^\n]*\n(.*?)```", pages, re.DOTALL)
    assert len(examples) >= 4
    for example in examples:
        assert "Order:" in plan(example, workloads=None)


def test_every_key_has_a_description_for_the_manual_and_for_editors(project):
    schema = json.loads(project.cli("schema").stdout)
    fields = [
        field for part in (schema, *schema["$defs"].values()) for field in part.get("properties", {}).items()
    ]
    assert [key for key, field in fields if not field.get("description")] == []


def test_an_editor_is_told_the_bounds_that_a_run_holds_a_study_to(project):
    printed = project.cli("schema").stdout
    assert not re.search(r'"[gl][et]":', printed)
    validator = Draft202012Validator(json.loads(printed))
    for key, inside, outside in [("images", 64, 65), ("requests", 1, 0), ("tool_result_tokens", 1, 0)]:
        assert validator.is_valid({"workloads": {"w": {key: inside}}})
        assert not validator.is_valid({"workloads": {"w": {key: outside}}})
