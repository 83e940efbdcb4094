"""From the command line to the site, with a server that repeats what it was sent."""

import gzip
import json
import sys

from benchtrail.runs import redact
from support.project import contents

BODY = {
    "token": "tok-1111",
    "user_key": "two wörds-2222",
    "vendor": {"auth": [{"apiKey": "nested-3333"}], "key": "AIza4444444444444444"},
    "adapter": "/lustre/users/bob/lora",
    "eos_token": "</s>",
    "stop_token_ids": [2],
    "cache_key": "warm-prefix",
}
PRIVATE = [
    "tok-1111",
    "rds-2222",
    "nested-3333",
    "AIza4444",
    "arg-5555",
    "env-6666",
    "bob",
    "annlee",
    "carol",
]
ENGINE = """
    import os, sys
    print("given", *sys.argv[2:], os.environ["LICENCE"], "in /proj/annlee/x and /gpfs/home/carol", flush=True)
    quick = ["--ttft", "0", "--token-gap", "0"]
    os.execv(sys.executable, [sys.executable, "-m", "benchtrail", "mock", "--port", sys.argv[1], *quick])
"""


def test_no_secret_and_no_name_reaches_the_data_or_the_site(project, study, serve, manifests, monkeypatch):
    monkeypatch.setattr(redact, "_registered", set())
    monkeypatch.setenv("LOGNAME", "annlee")
    monkeypatch.setenv("VENDOR_KEY", "env-6666")
    mock = serve()
    complete = mock.complete

    def echo(body, limit):
        completion = complete(body, limit)
        completion.tokens[:1] = [f"{body['token']} {body['user_key']} {body['vendor']} "]
        return completion

    mock.complete = echo
    short = ("--requests", 2, "--output-tokens", 2, "--sentinels", 0)
    project.cli("run", "--url", mock.url, *short, "--body", json.dumps(BODY, indent=1), exit_code=None)
    project.write("engine.py", ENGINE)
    launch = f"command: {sys.executable} engine.py {{port}} --user-key arg-5555 /scratch/bob/m\n"
    project.cli("run", study(launch + "env: {LICENCE: '${VENDOR_KEY}'}\nguards: false"))
    project.build('{{ run("s").ttft.mean }} {{ run("quick", allow_failed=True).ttft.mean }}')

    published = contents(project.site) | contents(project.data)
    del published["s/study.yml"]
    assert any(name.endswith("engine.log") for name in published)
    for name, data in published.items():
        if name.startswith("assets/"):
            continue
        text = (gzip.decompress(data) if name.endswith(".gz") else data).decode(errors="replace")
        assert [word for word in PRIVATE if word in text] == [], name
    assert mock.bodies[-1]["token"] == "tok-1111"
    stored = manifests()[0]["engine"]["body"]
    assert (stored["eos_token"], stored["stop_token_ids"], stored["cache_key"]) == (
        "</s>",
        [2],
        "warm-prefix",
    )
