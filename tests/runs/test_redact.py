"""Secrets and personal details go; everything that a benchmark is about stays."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchtrail.runs import redact


@pytest.fixture(autouse=True)
def nothing_registered(monkeypatch):
    monkeypatch.setattr(redact, "_registered", set())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("http://ann:p@ss@10.0.0.2/v1", "http://10.0.0.2/v1"),
        ("Authorization: Bearer abc", "Authorization: Bearer [redacted]"),
        ("authorization: Basic cm9vdDpjYWx2aW4=", "authorization: Basic [redacted]"),
        ("x-api-key: abc123", "x-api-key: [redacted]"),
        ('{"api_key": "two words", "n": 1}', '{"api_key": "[redacted]", "n": 1}'),
        ('{"password": "a\\"b"}', '{"password": "[redacted]"}'),
        ('"{\\"api_key\\":\\"abc\\",\\"n\\":1}"', '"{\\"api_key\\":\\"[redacted]\\",\\"n\\":1}"'),
        ("api_key=['one', 'two'], port=8", "api_key=['[redacted]', '[redacted]'], port=8"),
        ("serve --api-key abc --port 8", "serve --api-key [redacted] --port 8"),
        ("--admin-api-key 'a b' x", "--admin-api-key '[redacted]' x"),
        ("GITHUB_TOKEN=abc run", "GITHUB_TOKEN=[redacted] run"),
        ("/v1?key=abc&n=1", "/v1?key=[redacted]&n=1"),
        (
            "/m?X-Amz-Signature=ab&sig=c&user_key=d",
            "/m?X-Amz-Signature=[redacted]&sig=[redacted]&user_key=[redacted]",
        ),
        ('{"token": "abc", "a": {"userKey":"d"}}', '{"token": "[redacted]", "a": {"userKey":"[redacted]"}}'),
        ('"{\\"token\\":\\"abc\\"}"', '"{\\"token\\":\\"[redacted]\\"}"'),
        ("{'license_key': 'a b'}", "{'license_key': '[redacted]'}"),
        ("serve --token abc --user-key=d -n", "serve --token [redacted] --user-key=[redacted] -n"),
        ("Namespace(token='abc', n=1)", "Namespace(token='[redacted]', n=1)"),
        ("X-User-Key: abc", "X-User-Key: [redacted]"),
        ("/gpfs/home/ann/m", "/gpfs/home/[redacted]/m"),
        ("\\/gpfs\\/home\\/ann\\/m", "\\/gpfs\\/home\\/[redacted]\\/m"),
        ("-m /u/ann/m from https://example.org/u/page", "-m /u/[redacted]/m from https://example.org/u/page"),
        ("-m /lustre/users/ann/scratch/run1", "-m /lustre/users/[redacted]/scratch/run1"),
        ("/mnt/nfs/home/ann", "/mnt/nfs/home/[redacted]"),
        ("-v /home2/ann:/scratch/ann.lee/m", "-v /home2/[redacted]:/scratch/[redacted]/m"),
        ("file:///scratch/users/ann/m", "file:///scratch/users/[redacted]/m"),
        ("/global/homes/a/ann/m", "/global/homes/a/[redacted]/m"),
        ("/home1/01234/ann", "/home1/01234/[redacted]"),
        (
            "/scratch/jd/models /scratch/work/users/ann",
            "/scratch/[redacted]/models /scratch/work/users/[redacted]",
        ),
        ("/home/users/ann/m", "~/m"),
        ("/home/ann/scratch/run1", "~/scratch/run1"),
        ("with hf_" + "a" * 30, "with [redacted]"),
        ("GPU-0a1b2c3d-1111-2222-3333-444455556666", "GPU-[redacted]"),
        ("/home/ann/models/m.gguf", "~/models/m.gguf"),
        ("error\\n/Users/ann/m", "error\\n~/m"),
        ("\\/home\\/ann\\/m", "~\\/m"),
        ("/root/.cache", "~/.cache"),
        ("/mnt/c/Users/ann/m", "/mnt/c/Users/[redacted]/m"),
        ("C:\\\\Users\\\\Ann Lee\\\\m.gguf", "~\\\\m.gguf"),
        ("Cannot connect to host box.corp:8000", "Cannot connect to host HOST:8000"),
    ],
)
def test_a_secret_or_a_home_folder_is_hidden_and_hiding_it_again_changes_nothing(text, expected):
    assert redact.text(text) == expected
    assert redact.text(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        "max_tokens=16 token_usage: 0.5 eos_token: </s> EOS_TOKEN=2",
        'api_key=None, "api_key": null, "password": ""',
        "task-specific-fine-tuning-of-models /rootfs/x",
        '{"eos_token": "end", "stop_token_ids": "2", "tokenizer": "gpt2", "cache_key": "a", "key": "ttft"}',
        '{"prompt_cache_key": "a", "time_to_first_token": "9 ms", "token": "</s>", "monkey": "a"}',
        "EOS token = 2, ms per token: 9, token=128 --tokenizer gpt2 --sort-key name --auth --port 8",
        "/scratch/models/m /scratch/m.gguf /scratch/Qwen3-8B {scratch}/x /v1/users/me https://a.org/users/x",
        "--api-key $OPENAI_API_KEY",
        "https://github.com/ggml-org/llama.cpp",
    ],
)
def test_ordinary_text_stays(text):
    assert redact.text(text) == text


def test_a_registered_secret_is_hidden_in_every_spelling():
    redact.register('p"ss word/1')
    assert redact.text('p"ss word/1 p\\"ss word/1 p%22ss%20word%2F1') == " ".join([redact.HIDDEN] * 3)


def test_a_short_or_placeholder_key_spoils_no_hash_and_no_engine_name():
    redact.register("1234")
    redact.register("ollama")
    assert redact.text("ollama ab1234cd said 1234") == "ollama ab1234cd said [redacted]"


def test_secrets_of_the_environment_and_the_host_name_are_hidden(monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "open-sesame")
    monkeypatch.setattr("socket.gethostname", lambda: "rack-seven.corp")
    assert redact.text("open-sesame on rack-seven") == "[redacted] on [host]"


def test_this_users_home_and_login_are_hidden_only_in_paths(monkeypatch):
    monkeypatch.setenv("HOME", "/vol/x7")
    monkeypatch.setenv("LOGNAME", "mark")
    paths = "/vol/x7/m /proj/p1/mark/m /tmp/torchinductor_mark/a ~mark/m /home/mark/m /data/mark."
    hidden = "~/m /proj/p1/*/m /tmp/torchinductor_*/a ~*/m ~/m /data/*."
    assert redact.text(paths) == hidden.replace("*", redact.HIDDEN)
    words = "mark a benchmark: mark/model-7B /proj/mark-2/m /a/mark.gguf https://huggingface.co/mark/m"
    assert redact.text(words) == words


def test_a_tree_keeps_figures_and_schemas_under_names_like_a_secrets():
    kept = {"token": {"type": "string"}, "inter_token": [1.5], "n_token": 3, "argv": ["--auth", "--port"]}
    assert redact.tree(kept) == kept
    secret = {"a": [{"token": ["x"], "user_key": "y"}], "argv": ["--token", "z"]}
    assert json.dumps(redact.tree(secret)).count(redact.HIDDEN) == 3


def test_a_tree_loses_what_follows_a_secret_key_or_flag():
    tree = {
        "api_key": "k",
        "use_secret": True,
        "argv": ["--api-key", "k", "--api-key=k", "-n"],
        "hostname": "b",
    }
    assert redact.tree({**tree, "host": {"cpu": "x"}, "/home/ann/a": "http://box:80/v1"}, hosts=True) == {
        "api_key": "[redacted]",
        "use_secret": True,
        "argv": ["--api-key", "[redacted]", "--api-key=[redacted]", "-n"],
        "hostname": "[redacted]",
        "host": {"cpu": "x"},
        "~/a": "http://HOST:80/v1",
    }


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("https://ann:pw@box.corp:8000/v1?key=k", "https://HOST:8000/v1"),
        ("http://127.0.0.1:80/v1#x", "http://127.0.0.1:80/v1"),
        ("http://[::1]:80", "http://[::1]:80"),
        ("http://127.0.0.1.corp/", "http://HOST/"),
        ("http://ann:1/2@box/v1", "[redacted]"),
        ("box:80", "[redacted]"),
    ],
)
def test_an_address_keeps_only_its_port_and_path(address, expected):
    assert redact.url(address) == expected


@given(st.text(min_size=1), st.sampled_from(["api_key", "Password", "HF_TOKEN"]))
def test_json_stays_json_with_any_secret_hidden(secret, key):
    assert json.loads(redact.text(json.dumps({key: secret, "n": 1}))) == {key: redact.HIDDEN, "n": 1}


@pytest.mark.parametrize(
    "piece",
    ["a", "://", "://a", "password ", "api_key=[", 'secret:\\"', "secret='", "--a-", "/home/", "c:\\", "sk-",
     "a_key", "key=", "token='", " /a", "/scratch", "-"],
)  # fmt: skip
def test_text_that_nearly_matches_everywhere_is_got_through(piece):
    """A pattern that went back over this much text would take minutes."""
    text = piece * (100_000 // len(piece)) + "\n@ token users /root/x"
    assert redact.text(text).endswith("\n@ token users ~/x")
    assert len(redact.tree({text: [text]}, hosts=True)) == 1
