"""Rows that are unlike are not averaged in silence, and rows that are repeats are left in peace."""

import re

import pytest

from benchtrail import doubts
from benchtrail.analysis.values.evaluate import Evaluator
from benchtrail.runs import Store
from support.rules import assert_doubted, assert_refused, assert_sound, build

PATH = "data/s/tables/t.csv"
TABLE = '{{ table(runs("s")) }}'
CONTEXTS = "Model,Context length (tokens),Speed (tok/s)\na,512,100\na,8192,20\n"
NOTES = "model,gpu [text],speed [tok/s]\na,H100,100\na,T4,20\n"
CONFLICT = "model,speed [tok/s]\n<<<<<<< HEAD\na,100\n=======\na,20\n>>>>>>> other\n"
SHORT = "speed [tok/s],model,gpu\n100,a\n20,a\n"
TABS = "model\tload [s]\tspeed [tok/s]\na\t1.399\t12,5\n"


def heard(project, text):
    project.write(PATH, text)
    said = []
    with doubts.heard_by(said.append):
        Store(project.data).runs("s")
    return "\n".join(map(str, said))


def footer(project):
    return re.search(r'<p class="bt-foot">(.*?) <span class="bt-downloads">', project.html(), re.S)[1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CONTEXTS, ["t.csv:3", "line 2", '"Context length (tokens) [setting]"', "[varies]"]),
        (NOTES, ["t.csv:3", '"T4" here and "H100" there', 'head the column "gpu"']),
        ("model,gpu,speed [tok/s]\na,H100,100\n,T4,20\nb,H100,90\n,T4,10\n", ["t.csv:3", "merged cell"]),
        (SHORT, ["t.csv:2", 'ends before "gpu"']),
        (TABS, ["t.csv:2", "read as 1399", "could be 1.399"]),
    ],
)
def test_a_doubtful_table_stops_only_a_strict_build(project, text, words):
    project.write(PATH, text)
    assert_doubted(project, TABLE, *words)
    project.cli("verify", "site")
    assert words[0] in project.cli("show").stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("m,repeat,gpu [text],x [ms]\na,1,H100,1\na,2,T4,9\n", '"T4" here'),
        ("m,repeat,batch size [count],x [ms]\na,1,3,1\na,2,5,9\n", '"5" here'),
        ("m,remark [text],x [ms]\na,,1\na,with drafts,9\n", "blank there"),
        ("m,Power limit (W),x [ms]\na,145,1\na,180,9\n", "Power limit"),
        ("m,prompt_tokens [tok],x [ms]\na,517,1\na,8203,9\n", "prompt_tokens"),
        ("m,output_tokens [tok],x [ms]\na,128,1\na,1024,9\n", "output_tokens"),
        ("m,context [tok],x [ms]\na,512,1\na,,2\na,8192,9\n", ":4: "),
        ("m,qps [req/s],x [ms]\na,1,1\na,5,2\na,10,9\n", "qps"),
        ("m,payload [MiB],x [ms]\na,1,1\na,64,9\n", "payload"),
        ("m,clock [MHz],x [ms]\na,1200,1\na,1500,2\nb,1200,3\nb,1500,4\n", "clock"),
        ("gpu,m,x [ms]\nT4,a,1\nT4,,2\nT4,b,3\nT4,,4\n", 'under "b" and the other under "a"'),
        ("m,x [ms],y [ms]\na,1\nb,2,3\n", 'ends before "y [ms]"'),
        ("m,x [ms],y [ms],remark [text]\na,1,\nb,2,3,\n", 'ends before "y [ms]"'),
        ("m;x [s];y [ms]\na;1.399;12,5\n", "read as 1399"),
        ("m;x [s];y [ms]\na;1,399;12.5\n", "read as 1399"),
        ("m\tx [s]\na\t1.399\nb\t12,5\n", "read as 1399"),
        ("m\tx [s]\ty [ms]\tz [ms]\na\t1.399\t12,5\t2.5\n", "read as 1.399"),
        ("m\tx [tok]\ty [ms]\na\t8,192\t12,5\n", "read as 8.192"),
        ("version\tx [ms]\n2.100\t12,5\n", "read as 2100"),
    ],
)
def test_each_kind_has_neighbours(project, text, words):
    assert words in heard(project, text)


@pytest.mark.parametrize(
    "text",
    [
        "m,x [ms],y [tok/s]\na,10,100\na,20,200\na,40,400\nb,10,100\nb,20,200\nb,40,400\n",
        "m,gpu [text],x [ms]\na,H100,1\na,h100,2\nb,T4,3\n",
        "m,context [tok],x [ms]\na,512,1\na,512,2\nb,8192,3\n",
        "m,prompt_tokens [tok],output_tokens [tok],x [ms]\na,509,97,1\na,514,230,2\n",
        "m,batch time [ms],context switches [count],errors [count]\na,100,31,1\na,200,77,8\n",
        "m,memory [MiB],x [ms]\na,4861,1\na,4900,2\n",
        "m,context [tok]\na,512\na,8192\n",
        "m,mode,x [ms]\na,fast,1\nb,,2\nb,,3\n",
        "m,x [ms]\n,1\na,2\n",
        "m,x [ms],remark [text]\na,1\nb,2,warm\n",
        "m,x [ms]\n,ms\na,1\nb,2\n",
        "m,x [ms],y [ms]\na,1,5\nb,2,6\nTotal,3\n",
        "Results\n=======\nm,x [ms]\na,1\n",
        "m;x [ms];y [ms]\na;1.399;1.250,5\n",
        "m;x [ms];y [ms]\na;1.399;2,5\nb;850;3,5\n",
        "m;x [tok];y [ms]\na;8.192;2,5\n",
        "m;x [s];y [ms]\na;1,399;2,5\n",
        "m\tx [s]\ty [ms]\na\t1.399\t12.5\n",
        "m\tx [ms]\ty [ms]\na\t1,399\t12.5\n",
        'm,x [ms],y [ms]\na,"1,399",12.5\n',
    ],
)
def test_a_sound_table_is_not_doubted(project, text):
    assert heard(project, text) == ""


def test_a_table_that_a_page_does_not_use_is_not_doubted(project):
    project.write(PATH, NOTES)
    project.write("data/s/tables/other.csv", "x [ms]\n7\n")
    assert assert_sound(project, '{{ run("s", table="other").x }}') == ["7 ms"]


def test_asking_for_a_setting_that_was_read_as_a_metric_tells_why_it_is_no_label(project):
    project.write(PATH, CONTEXTS)
    error = build(project, '{{ run("s", context_length=512).speed }}', 2, exit_code=1)
    assert "not a label" in error
    assert "[setting]" in error


def test_two_files_of_one_name_do_not_pool_in_silence(project):
    project.write("data/s/tables/t.tsv", "m\tx [s]\na\t1\n")
    assert "t.tsv:2: this row is averaged with one of data/s/tables/t.csv" in heard(
        project, "m,x [ms]\na,9\n"
    )


@pytest.mark.parametrize("heading", ["Context length (tokens) [setting]", "context_length [tok] [Setting]"])
def test_a_setting_is_a_label_that_keeps_its_unit(project, heading):
    project.write(PATH, CONTEXTS.replace("Context length (tokens)", heading))
    page = '{% set long = run("s", context_length=8192) %}{{ long.speed }} at {{ long.context_length }}\n\n'
    figure = '{{ line(runs("s"), x="context_length", y="speed") }}'
    assert assert_sound(project, page + figure)[:2] == ["20 tok/s", "8,192 tok"]


def test_a_setting_may_have_the_name_of_a_built_in_metric(project):
    project.write(PATH, "prompt_tokens [tok] [setting],x [ms]\ntokens,ms\n512.0,1\n8192,9\n")
    assert assert_sound(project, TABLE) == ["512", "8,192", "1", "9"]


@pytest.mark.parametrize(
    "text", [CONTEXTS.replace("(tokens)", "(tokens) [varies]"), NOTES.replace("[text]", "[text] [varies]")]
)
def test_an_author_can_say_that_rows_are_repeats(project, text):
    project.write(PATH, text)
    assert assert_sound(project, '{{ run("s").speed.mean }}') == ["60.0 tok/s"]


def test_a_mean_says_how_many_rows_it_has(project):
    project.write(PATH, "m,repeat,x [ms]\na,1,1\na,2,2\na,3,6\nb,1,4\nb,2,5\nb,3,9\n")
    build(project, TABLE, 2)
    assert footer(project).endswith("Mean of 3 rows.")
    assert "Rows averaged" not in project.html()
    build(project, '{{ bars(runs("s"), y="x.mean") }}', 2)
    assert "Mean of 3 rows." in re.sub("<[^>]*>", "", project.html())
    build(project, '{{ run("s", m="a").x.mean * 2 }}', 2)
    assert re.search(r'title="[^"]*Mean of 3 rows', project.html())


def test_unequal_counts_stand_in_a_column(project):
    project.write(PATH, "m,x [ms]\na,1\na,2\na,6\nb,4\nb,5\nc,7\n")
    build(project, TABLE, 2)
    assert "Rows averaged" in project.html()
    assert footer(project).endswith("Means of 2–3 rows.")
    rows = [line.split() for line in project.cli("show").stdout.splitlines()]
    assert ["a", "3", "3.00"] in rows
    assert ["b", "2", "4.50"] in rows


def test_a_published_mean_is_not_one_of_rows(project):
    project.write(PATH, "x.mean [ms],x.n [count],y [ms],y.n [count]\n5,40,6,40\n")
    build(project, '{{ run("s").x.mean }} {{ run("s").y.mean }}', 2)
    assert "rows" not in str([entry.get("notes") for entry in project.trail()])


def test_conflict_markers_are_refused(project):
    project.write(PATH, CONFLICT)
    assert_refused(project, TABLE, "t.csv:2", "conflict marker", exit_code=2)
    assert "conflict marker" in project.cli("show", exit_code=2).stderr


def test_an_import_says_the_same(project):
    project.write("conflict.csv", CONFLICT)
    assert "conflict.csv:2" in project.cli("import", "conflict.csv", "--study", "s", exit_code=2).stderr
    project.write("short.csv", SHORT)
    assert "short.csv:2" in project.cli("import", "short.csv", "--study", "s", "--label", "host=h").stderr
    assert "fewer cells" in project.cli("show").stderr


@pytest.mark.parametrize("file", [PATH, "data/s/study.yml"])
def test_a_git_lfs_pointer_is_named(project, file):
    project.write(PATH, "x [ms]\n1\n")
    project.write(file, f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n")
    assert_refused(project, TABLE, file, "git lfs pull", exit_code=2)


@pytest.mark.parametrize(
    ("text", "name", "number"),
    [
        (CONTEXTS, "context_length.mean", 4352),
        (NOTES, "speed.mean", 60),
        (CONFLICT, "speed.mean", 60),
        (SHORT, "speed.mean", 60),
        (TABS, "load", 1399),
    ],
)
def test_a_published_formula_still_reads_such_a_table_as_it_did(text, name, number):
    labels = {"study": "s", "table": "t", "model": "a"}
    formula = {"op": "metric", "name": name, "labels": labels, "sources": [PATH]}
    assert Evaluator(lambda _: text.encode()).evaluate(formula).number == number
