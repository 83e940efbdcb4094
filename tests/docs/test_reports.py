import re
import shutil

from support.needs import ROOT

TABLE = "data/rtx-5060-ti/tables/serving.csv"
OLLAMA = {"study": "rtx-5060-ti", "table": "serving", "engine": "Ollama", "quant": "Q6_K", "concurrency": "1"}


def reads_the_figure(formula):
    if "args" in formula:
        return any(map(reads_the_figure, formula["args"]))
    return formula.get("name") == "decode_rate" and formula.get("labels") == OLLAMA


def test_changing_one_published_figure_changes_all_that_uses_it_or_fails_a_claim(project):
    def build_with(figure, exit_code=0):
        project.write(TABLE, (ROOT / TABLE).read_text(encoding="utf-8").replace(",48.1,", f",{figure},"))
        return project.build(exit_code=exit_code)

    def downloads():
        return "".join(map(project.html, re.findall(r'href="([^"]+\.csv)" download', project.html())))

    shutil.copytree(ROOT / "data/rtx-5060-ti", project.data / "rtx-5060-ti")
    report = (ROOT / "docs/reports/rtx-5060-ti.md").read_text(encoding="utf-8")
    project.build("# Empty")
    config = project.folder / "mkdocs.yml"
    config.write_text(
        config.read_text().replace("  - benchtrail:\n", "  - benchtrail:\n      colors: {llama.cpp: 2}\n")
    )
    project.write("docs/index.md", re.sub(r"\]\([./\w-]+\.md(#[\w-]+)?\)", "](index.md)", report))

    build_with("48.1")
    before = {entry["id"]: entry["value"] for entry in project.trail()}
    assert ">48.1<" in project.html()
    assert ",48.1" in downloads()

    build_with("48.4")
    changed = {entry["id"] for entry in project.trail() if entry["value"] != before[entry["id"]]}
    assert changed == {entry["id"] for entry in project.trail() if reads_the_figure(entry["formula"])}
    assert len(changed) >= 3
    assert not re.search(r">48\.1\b", project.html())
    assert ",48.1" not in downloads()
    assert "−12.9 %" in project.html()

    assert 'The claim "agrees" does not hold' in build_with("55.0", exit_code=1).stderr


def test_no_report_opts_out_of_the_number_check():
    assert re.search(r'unchecked: \["manual/\*"\]\n', (ROOT / "mkdocs.yml").read_text(encoding="utf-8"))
    for page in (ROOT / "docs").rglob("*.md"):
        if page.parent.name != "manual":
            assert not re.search("number_check|render_macros", page.read_text(encoding="utf-8")), page
