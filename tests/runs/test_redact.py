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
    ["a", "://", "://a", "password ", "api_key=[", 'secret:\\"', "secret='", "--a-", "/home/", "c:\\", "sk-"],
)
def test_text_that_nearly_matches_everywhere_is_got_through(piece):
    """A pattern that went back over this much text would take minutes."""
    text = piece * (100_000 // len(piece)) + "\n@ token users /root/x"
    assert redact.text(text).endswith("\n@ token users ~/x")
    assert len(redact.tree({text: [text]}, hosts=True)) == 1
