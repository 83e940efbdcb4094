"""A draft builds for any study, and text from the data stays text in it."""

import csv
import io
import re
import shlex
from datetime import datetime

import pytest

from support.browser import serving
from support.needs import ROOT
from support.project import Project
from support.result_files import FILES, figures, gpu_log, lines, sglang, vllm

HOSTILE = ["<script>alert(1)</script>", "{{ 7*7 }}", "a|b", "=1+1", '"] %} {% raw', "*x* [y](z) 42"]


def hostile_table():
    text = io.StringIO()
    rows = ([label, 10 + number, label] for number, label in enumerate(HOSTILE))
    csv.writer(text).writerows([["<b>kind</b>", "{{ 7*7 }} 5x [<i>]", "=note [text]"], *rows])
    return text.getvalue()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("drafts"))
    rates = {1: 30, 4: 100, 16: 195, 64: 200}
    sweep = [vllm(max_concurrency=level, output_throughput=rate) for level, rate in rates.items()]
    sweep[0]["date"] = "20260301-120030"
    named = [vllm(label=label, seed=seed) for seed, label in enumerate(HOSTILE)]
    files = {
        "sweep": [lines(*sweep), gpu_log(datetime(2026, 3, 1, 12), range(40, 75))],
        "single": [lines(sglang(detailed=True, empty=30))],
        "failed": [lines(vllm(count=3, empty=3))],
        "log": [gpu_log(datetime(2026, 3, 1), [50, 60, 70]), "temperature.gpu\n50\n60\n"],
        "hostile": [lines(*named), hostile_table()],
        "2026-odd": [
            "x [ms]\n1\n2\n3\n",
            "concurrency,gain [%],limit [W]\n1,0,>=80\n2,5..7,\n",
            "n,cost.p99 [USD],cost.n [count],status\n" + "".join(f"{n},{n},5,new\n" for n in range(3)),
            "row,y [W]\n" + "".join(f"r{n},{n}\n" for n in range(120)),
        ],
    }
    for study, contents in files.items():
        paths = [project.write(f"in/{study}/f{n}.csv", text.encode()) for n, text in enumerate(contents)]
        project.cli("import", *paths, "--study", study, "--no-text")
    peers = [FILES / name for name in ("guidellm.json", "llama-bench.csv", "hyperfine.json")]
    project.cli("import", *peers, *(FILES / "aiperf").iterdir(), "--study", "peers")
    for profile, ttft in (("a", 100), ("b", 50), ("c", 70)):
        status = "failed" if profile == "c" else "ok"
        project.add_run([ttft + n for n in range(25)], profile=profile, status=status, study="measured")
    for study in (*files, "peers", "measured"):
        project.cli("draft", study)
    project.build()
    return project


def page(site, study):
    return site.html(f"reports/{study}/index.html")


def words(site, study):
    article = re.search(r"<article.*</article>", page(site, study), re.S)[0]
    return " ".join(re.sub(r"<[^>]*>", "", article).split())


def test_every_number_in_the_drafts_can_be_recomputed(site):
    site.cli("verify", "site")
    assert len({value["page"] for value in site.trail(None) if value["page"].startswith("reports/")}) >= 7


def test_a_sweep_leads_with_its_best_level_and_its_knee_and_shows_the_gpu(site):
    text = words(site, "sweep")
    assert "The highest output throughput is 200 tok/s, with concurrency 64." in text
    assert "The knee is at concurrency 16." in text
    assert "The GPU through the run with concurrency 1:" in text


def test_findings_and_failures_are_on_the_page(site):
    assert "30 of 120 requests came back with no token" in words(site, "single")
    assert "No run here has figures that can be used." in words(site, "failed")
    assert "The test asked for this." in words(site, "measured").partition("What went wrong")[2]


def test_profiles_get_verdicts(site):
    assert "gain" in words(site, "measured").lower()
    assert "verdicts(" not in (site.folder / "docs/reports/sweep.md").read_text("utf-8")


def test_a_metric_with_no_better_direction_is_given_as_a_range(site):
    assert "ranges from 0 W, with row r0, to 119 W, with row r119." in words(site, "2026-odd")


def test_hostile_labels_stay_text_in_a_browser(site, open_page):
    with serving(site.site) as url:
        opened = open_page(f"{url}reports/hostile/")
        for place in ("article table", "article svg"):
            text = " ".join(opened.locator(place).all_text_contents())
            assert [label for label in HOSTILE if label not in text] == []
        assert opened.locator("article script, article b, article em, article a[href=z]").count() == 0
        assert opened.errors == []


def test_no_page_runs_a_label_and_no_download_holds_a_formula(site):
    for path in site.site.rglob("*.html"):
        assert "<script>alert" not in path.read_text(encoding="utf-8"), path
    downloads = [path.read_text(encoding="utf-8") for path in site.site.rglob("*.csv")]
    cells = {cell for text in downloads for row in csv.reader(io.StringIO(text)) for cell in row}
    assert {"'=1+1", "{{ 7*7 }}", "a|b"} <= cells
    assert [cell for cell in cells if cell.startswith("=")] == []


def test_a_draft_is_not_written_over(site):
    assert "--force" in site.cli("draft", "sweep", exit_code=2).stderr
    assert 'Did you mean "sweep"' in site.cli("draft", "sweeep", exit_code=2).stderr


def examples(name, language):
    page = (ROOT / "docs/manual" / name).read_text("utf-8")
    return re.findall(rf"```{language}[^\n]*\n(.*?)```", page, re.S)


def test_the_manuals_table_builds_with_its_source(project):
    project.write("data/gpu/tables/sweep.csv", *examples("tables.md", "csv"))
    project.write("data/gpu/study.yml", examples("tables.md", "yaml")[-1])
    project.build(examples("tables.md", "jinja")[0].replace("\n", "\n\n"))
    assert {"287.8 tok/s", "~430", "23–26"} <= {value["text"] for value in project.trail()}
    assert any("https://example.org/post" in path.read_text("utf-8") for path in project.site.rglob("*.html"))


def test_the_manuals_import_of_a_gpu_log_runs(project):
    project.write("benchmarks.json", (FILES / "guidellm.json").read_bytes())
    project.write("gpu.csv", gpu_log(datetime(2026, 12, 25, 12, 57), [61] * 120))
    shell = "".join(examples("import-gpu-logs.md", "sh"))
    commands = re.findall(r"^benchtrail (import.*|draft.*)", shell, re.M)
    for command in commands:
        project.cli(*shlex.split(command))
    assert sorted(figures(run).get("gpu_temp.max", 0) for run in project.show("sweep")) == [61, 61]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sorce: A post", 'Did you mean "source"'),
        ("source: {url: x}", "no title"),
        ("source: a: b", "study.yml:1"),
    ],
)
def test_a_credit_that_cannot_be_read_is_not_dropped_in_silence(project, text, message):
    project.write("data/s/study.yml", text)
    assert message in project.cli("show", exit_code=2).stderr
