"""What a study file or a flag says is applied, or named with its cause."""

import json

import pytest
from jsonschema import Draft202012Validator

from benchtrail.cli.commands.init import EXAMPLES
from benchtrail.collect.study.file.reader import from_file
from benchtrail.doubts import heard_by
from support.needs import ROOT

# Only ever planned, never connected to.
ADDRESS = "http://127.0.0.1:9"
URL = f"url: {ADDRESS}\n"
LLAMA = "engine: llamacpp\nmodel: m.gguf\n"


def doubts_of(file):
    heard = []
    with heard_by(heard.append):
        from_file(file, {}, str)
    return heard


@pytest.fixture
def dry_run(project, study):
    def run(text, *flags, exit_code=0):
        return project.cli("run", study(text, workloads=None), "--dry-run", *flags, exit_code=exit_code)

    return run


@pytest.mark.parametrize(
    ("command", "started"),
    [
        ("llama-server --port 9", "llama-server --port 9 --model m --ctx-size 2048 --parallel 4"),
        ("llama-server -m m -np 4 --port 9", "llama-server -m m -np 4 --port 9 --ctx-size 2048"),
        ("vllm serve --port 9", "vllm serve m --port 9 --max-model-len 512 --max-num-seqs 4"),
        (
            "python -m sglang.launch_server --context-length=512",
            "python -m sglang.launch_server --context-length=512 --model-path m --max-running-requests 4",
        ),
    ],
)
def test_a_command_with_a_url_gets_the_flags_that_it_lacks(dry_run, command, started):
    result = dry_run(f"{URL}command: {command}\nmodel: m\ncontext: 512\nslots: 4")
    assert f"  starts {started}\n" in result.stdout
    assert "study.yml" not in result.stderr


def test_a_command_that_loads_other_weights_than_are_recorded_is_refused(project, dry_run):
    project.write("m.gguf", "one")
    project.write("other.gguf", "two")
    for text in (LLAMA + "args: -m other.gguf", URL + "model: m.gguf\ncommand: llama-server -m other.gguf"):
        assert '"model" is m.gguf, but the command loads other.gguf' in dry_run(text, exit_code=2).stderr
    assert "study.yml" not in dry_run(LLAMA + "args: -m ./m.gguf").stderr


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (URL + "command: ./start.sh\nmodel: m", 3, '"model: m" does not reach the engine'),
        (URL + "engine: vllm\ncommand: ./start-vllm.sh\nslots: 4", 4, '"slots: 4" does not reach'),
        (URL + "command: vllm serve m --config c.yml\ncontext: 512", 3, '"context: 512" does not reach'),
        ("command: llama-server --port {port} -t 4\nslots: 4", 2, '"slots: 4" does not reach'),
        ("command: docker run -p {port}:80 image\ncontext: 512", 2, '"context: 512" does not reach'),
        (LLAMA + "context: 512\nargs: -c 64", 3, "set it to 64. The engine gets 64"),
        (LLAMA + "slots: 2\ncommand: llama-server -np 8", 3, "set it to 8. The engine gets 2"),
        ("engine: ollama\nmodel: m.gguf\nslots: 2\nenv: {OLLAMA_NUM_PARALLEL: 8}", 3, "The engine gets 8"),
        ("engine: ollama\nmodel: m.gguf\ncontext: 512\nparameters: {num_ctx: 64}", 4, '"num_ctx"'),
        (LLAMA + "parameters: {num_thread: 2}", 3, '"parameters" is not used'),
        (LLAMA + "profiles:\n  a: {template: x}", 4, '"template" is not used'),
        (LLAMA + "args: --port 8080", 3, "--port is not used"),
        (URL + "ca: roots.pem", 2, '"ca" is not used'),
        (URL + "api_key_env: PATH\nheaders: {authorization: x}", 3, '"authorization" is not sent'),
        (URL + "model: a\nbody: {model: b}", 3, '"model" in the body'),
        (URL + "body:\n  top_k: 1\n  max_tokens: 9", 4, '"max_tokens" in the body is not sent'),
        (URL + "workloads:\n  w: {body: {stream: false}}", 3, '"stream" in the body is not sent'),
        (URL + "workloads:\n  w: {body: {messages: [a]}}", 3, '"messages" in the body is not sent'),
        (URL + "workloads:\n  w: {api: ollama, body: {options: {num_predict: 9}}}", 3, "options.num_predict"),
        (URL + "body: {temperature: 1}\nworkloads: {w: {temperature: 0.5}}", 2, '"temperature" is not used'),
        (URL + "workloads:\n  w:\n    arrivals: constant", 4, "there is no rate"),
        (URL + "workloads:\n  w: {history: model}", 3, "no file of prompts"),
        (URL + "workloads:\n  w: {stream: false, stall_timeout: 1s}", 3, "not streamed"),
        (URL + "workloads:\n  w: {api: ollama, fixed_length: true}", 3, '"fixed_length" is not used'),
        (URL + "workloads:\n  w: {depth: 64, warmup: 0}", 3, '"warmup" is not used'),
        (URL + "workloads:\n  w: {workers: 4, concurrency: 2}", 3, '"workers" is not used'),
        (URL + "slo: e2e < 1 s\nworkloads: {w: {slo: e2e < 2 s}}", 2, "every workload has its own"),
        (
            URL + "profiles: {a: {workloads: w}}\nworkloads:\n  w:\n  x:",
            5,
            'No profile runs the workload "x"',
        ),
        (
            URL + "profiles:\n  a: {workloads: [w, x]}\n  b:\nworkloads: {w: , x: {profiles: b}}",
            3,
            '"x" is not run here',
        ),
        (URL + "guards: {enabled: false, sentinels: 2}", 2, "the guards are off"),
        (URL + "guards: {similarity: 0.9}", 2, "no reference profile"),
        (URL + "guards: {sentinels: 0, sentinel_tokens: 512}", 2, "no sentinels"),
        (URL + "bmc: {url: mock, ca: c.pem, insecure: true}", 2, "accepts any certificate"),
        (URL + "telemetry: {gpus: [], idle: 9s}", 2, "no GPU is sampled"),
        (LLAMA + "matrix: {threads: [1, 2]}", 3, "only their labels differ"),
        (URL + "matrix: {slots: [1, 2]}", 2, "only their labels differ"),
        (LLAMA + "matrix: {model: [a, b]}", 2, "the matrix beside it gives its values"),
        (URL + "profiles:\n  a:\n  b: {matrix: {x: {y: {extends: a}}}}", 4, '"extends" is not used'),
        (URL + "slo: ttft.p99 < 1\nworkloads: {w: , x: {depth: 1}}", 2, "has no unit"),
        (URL + "workloads:\n  w:\n    slo: ttft.p99 < 1", 4, "has no unit"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_key_without_effect_is_named_once_with_its_line(dry_run, text, line, words):
    said = dry_run(text).stderr
    warnings = [each for each in said.splitlines() if "study.yml" in each]
    assert len(warnings) == 1, said
    assert warnings[0].startswith(f"Warning: data/s/study.yml:{line}: ") and words in warnings[0]


@pytest.mark.parametrize(
    "text",
    [
        "model: m.gguf\nparameters: {num_thread: 2}\nprofiles: {a: {engine: ollama}, b: {engine: llamacpp}}",
        "ca: c.pem\nprofiles: {a: {url: 'https://127.0.0.1:9'}, b: {url: 'http://127.0.0.1:9'}}",
        URL + "guards: {similarity: 0.9}\nprofiles: {a: , b: {guards: {reference: a}}}",
        URL + "guards: {sentinels: 2}\nprofiles: {a: , b: {guards: false}}",
        URL + "model: m\ncontext: 512\nslots: 4\nrevision: abc",
        URL + "command: ./start.sh {model}\nmodel: m\ncontext: 512\nenv: {CONTEXT: '{context}'}",
        URL + "command: vllm serve org/big --served-model-name m\nmodel: m",
        "model: models/m.gguf\ncommand: docker run -p {port}:80 image -m /m/m.gguf",
        "command: llama-server --port {port} -c {context} -np {slots}\ncontext: 512\nslots: 2",
        URL + "body: {max_tokens: null, temperature: 1, top_k: 1, stream: true}",
        URL + "workloads: {w: {output_tokens: 9, body: {max_tokens: 9}, rate: 1, workers: 2}}",
        LLAMA + "args: -t {threads}\nmatrix: {threads: [1, 2]}",
        URL + "profiles: {a: , b: }",
    ],
    ids=range(13),
)
def test_a_sound_study_gives_no_warning(project, study, text):
    assert doubts_of(project.folder / study(text, workloads=None)) == []


@pytest.mark.parametrize("file", [*EXAMPLES.values(), *sorted(ROOT.glob("data/*/study.yml"))], ids=str)
def test_our_own_studies_give_no_warning(file):
    assert doubts_of(file) == []


def test_turning_the_guards_off_for_one_run_gives_no_warning(dry_run):
    assert dry_run(URL + "guards: {sentinels: 2}", "--no-guards").stderr == ""


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--arrivals", "constant"], '--arrivals: "arrivals" is not used: there is no rate'),
        (["--body", '{"max_tokens": 9}'], '--body: "max_tokens" in the body is not sent'),
        (["--body", '{"top_k": 1, "top_k": 2}'], '--body: "top_k" is given twice'),
        (["--concurrency", 1, "--concurrency", 4], "--concurrency: this is given more than once"),
        (["--model", "a", "--model", "b"], "--model: this is given more than once"),
        (["--label", "gpu=a", "--label", "gpu=b"], '--label: "gpu" is given twice'),
        (["--header", "A: 1", "--header", "A: 2"], '--header: "A" is given twice'),
        (["--sentinels", 0, "--sentinel-tokens", 512], '--sentinel-tokens: "sentinel_tokens" is not used'),
    ],
)
def test_a_flag_without_effect_is_named(project, flags, words):
    said = project.cli("run", "--url", ADDRESS, "--dry-run", *flags).stderr
    assert said.startswith(f"Warning: {words}") and said.count("Warning") == 1


def test_an_slo_without_a_unit_is_doubted_once_before_anything_is_measured(project, serve):
    flags = ("--slo", "ttft.p50 < 9000", "--concurrency", "1,2", "--requests", 2, "--output-tokens", 2)
    said = project.cli("run", "--url", serve().url, "--no-guards", *flags).stderr
    assert said.startswith('Warning: --slo: The SLO "ttft.p50 < 9000" has no unit')
    assert said.count("has no unit") == 1


def test_slots_that_the_server_does_not_have_are_a_finding(project, study, manifests):
    with project.mock("--like", "llamacpp", "--slots", 2, "--ttft", 0) as url:
        project.cli("run", study(f"url: {url}\nguards: false\nslots: 8"))
    assert "slots: 8, but the engine has 2" in manifests()[0]["codes"]["unused_setting"]


def test_a_study_can_declare_metrics_and_resumes_as_before(project, study, serve, dry_run):
    text = f"url: {serve().url}\nguards: false\n"
    declared = "metrics: {wall: {unit: ms, better: lower}, score: {better: higher}, size: }\n"
    project.cli("run", study(text))
    assert "1 done already" in project.cli("run", study(text + declared), "--resume", "--dry-run").stdout
    wrong = dry_run(URL + "metrics:\n  wall: {better: less}", exit_code=2).stderr
    assert wrong.startswith("data/s/study.yml:3: ") and "'lower' or 'higher'" in wrong
    assert 'Did you mean "unit"' in dry_run(URL + "metrics: {wall: {units: ms}}", exit_code=2).stderr
    validator = Draft202012Validator(json.loads(project.cli("schema").stdout))
    assert validator.is_valid({"metrics": {"wall": {"unit": "ms"}}})
    assert not validator.is_valid({"metrics": {"wall": {"better": "less"}}})
