"""A project folder, driven through the command line as a user would."""

import contextlib
import json
import subprocess
import sys
import textwrap

from click.testing import CliRunner

from benchtrail.cli.main import main
from benchtrail.report.draft.starter import ensure_site
from benchtrail.runs import findings
from benchtrail.runs.writer import RunWriter, new_id

COMMAND = [sys.executable, "-m", "benchtrail"]


def contents(folder):
    """Every file below a folder, by its path within it. Links to folders are not followed."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.data = folder / "data"
        self.site = folder / "site"

    def write(self, path, content):
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(
            content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode()
        )
        return file

    def cli(self, *arguments, exit_code=0):
        """Runs a command in this process, which spares the imports. A traceback fails the test."""
        with contextlib.chdir(self.folder):
            result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert exit_code is None or result.exit_code == exit_code, result.output
        return result

    def start(self, *arguments, **options):
        """Starts a command as a process of its own, for signals and servers."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*COMMAND, *map(str, arguments)], cwd=self.folder, **pipes | options)

    @contextlib.contextmanager
    def mock(self, *flags):
        """`benchtrail mock` on a free port; gives its URL."""
        with self.start("mock", "--port", 0, *flags) as process:
            try:
                url = process.stdout.readline().strip()
                assert url, process.stderr.read()
                yield url
            finally:
                process.terminate()
                process.communicate()

    def show(self, *arguments):
        return json.loads(self.cli("show", *arguments, "--json").stdout)

    def build(self, page=None, exit_code=0):
        """Builds the site, with `page` as docs/index.md."""
        ensure_site(self.folder)
        if page is not None:
            self.write("docs/index.md", page)
        return self.cli("build", exit_code=exit_code)

    def html(self, path="index.html"):
        return (self.site / path).read_text(encoding="utf-8")

    def trail(self, page="index.html"):
        values = json.loads((self.site / "trail.json").read_bytes())["values"]
        return [value for value in values if page in (None, value["page"])]

    def add_run(
        self,
        ttfts,
        *,
        gap=10,
        tokens=11,
        status="ok",
        origin="simulated",
        attempt=None,
        settings=None,
        manifest=None,
        **labels,
    ):
        """Stores a run of back-to-back requests with these TTFTs and this token gap, in milliseconds."""
        labels = {"study": "s", "profile": "a", "workload": "w", "concurrency": 1, "repeat": 1, **labels}
        details = {"settings": settings or {}, **(manifest or {})}
        with RunWriter(self.data, labels, origin, attempt or new_id(), **details) as run:
            sent, requests, chunks = 0, [], []
            for number, ttft in enumerate(ttfts):
                times = [sent + round((ttft + gap * token) * 1000) for token in range(tokens)]
                stamps = {"sent": sent, "first": times[0], "last": times[-1], "end": times[-1]}
                counts = {"prompt_tokens": 20, "output_tokens": tokens}
                requests.append(
                    {"id": number, "phase": "load", **stamps, **counts, "finish": "length", "error": None}
                )
                chunks.append({"id": number, "times": times})
                sent = times[-1]
            run.append("requests.jsonl", requests)
            run.append("chunks.jsonl.gz", chunks)
            if status != "ok":
                run.add_finding(findings.ERRORS, "The test asked for this.", tolerated=True)
                run.status = status
        return run.folder
