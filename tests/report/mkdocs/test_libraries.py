"""Where we rely on more than a library promises. A new version that no longer fits fails here first."""

from pathlib import Path

import material
import pytest
from mkdocs.config import load_config
from mkdocs.structure.files import Files
from mkdocs_macros.plugin import MacrosPlugin

from benchtrail.report.draft.starter import ensure_site
from benchtrail.report.mkdocs import theme
from benchtrail.report.mkdocs.project_macros import LIBRARY_NAMES

TEMPLATES = Path(material.__file__).with_name("templates")


def test_a_build_lists_the_themes_files_through_our_loader(project, monkeypatch):
    calls, real = [], theme._QuickListing.list_templates
    monkeypatch.setattr(theme._QuickListing, "list_templates", lambda self: calls.append(1) or real(self))
    project.build("# A")
    assert calls == [1]


def test_our_loader_finds_the_theme_files_that_mkdocs_own_would(project):
    ensure_site(project.folder)
    config = load_config(str(project.folder / "mkdocs.yml"))

    def theme_files():
        files = Files([])
        files.add_files_from_theme(config.theme.get_env(), config)
        return set(files.src_uris)

    stock = theme_files()
    theme.prepare(config.theme)
    assert theme_files() == stock != set()


@pytest.mark.parametrize("markup", theme.MARKUP_FIXES)
def test_material_still_has_the_markup_that_we_mend(markup):
    assert any(markup in file.read_text(encoding="utf-8") for file in TEMPLATES.glob("partials/*.html"))


def test_the_running_line_of_a_template_is_still_found_on_jinjas_stack(project):
    project.write("docs/part.txt", "One.\n{{ 1 / 0 }}\n")
    said = project.build('---\ntitle: A\n---\n\n{{ 2 / 0 }}\n{% include "part.txt" %}', exit_code=1).stderr
    assert "docs/index.md:5: division by zero" in said
    assert "docs/part.txt:2: division by zero" in said


def test_an_error_outside_any_call_is_placed_by_jinjas_traceback(project):
    project.write("docs/part.txt", "One.\nTwo.\n{% for a, b in [1] %}{% endfor %}\n")
    assert "docs/part.txt:3: " in project.build('# A\n{% include "part.txt" %}', exit_code=1).stderr
    assert "docs/index.md:2: " in project.build("# A\n{% for a, b in [1] %}{% endfor %}", exit_code=1).stderr


def test_a_main_py_gets_the_page_the_settings_and_its_last_word(project):
    main = """
        def define_env(env):
            env.macro(lambda: env.page.file.src_uri, "this_page")
            env.variables["site"] = env.conf["site_name"]

        def on_post_build(env):
            open(env.conf["site_dir"] + "/made.txt", "w").close()
    """
    project.write("main.py", main)
    project.write("mkdocs.yml", "site_name: Mine\ntheme: material\nplugins: [benchtrail]")
    project.build("# A\n\nThis is {{ this_page() }} of {{ site }}.")
    assert "This is index.md of Mine." in project.html()
    assert (project.site / "made.txt").exists()


def test_the_sitemap_has_no_date(project):
    ensure_site(project.folder)
    project.cli("build", "--site-url", "https://example.org/")
    assert "<loc>https://example.org/</loc>" in project.html("sitemap.xml")
    assert "lastmod" not in project.html("sitemap.xml")
    assert (project.site / "sitemap.xml.gz").read_bytes()[4:8] == bytes(4)


def test_the_macros_plugin_still_loads_main_py_through_the_method_that_we_override(project):
    """If it did not, we would take the module for one that failed to import, and load it a second time."""
    project.write("main.py", "def define_env(env):\n    print('defined')\n")
    assert project.build("# A").stdout.count("defined") == 1


def test_we_know_every_name_that_the_macros_plugin_gives_a_page(project):
    ensure_site(project.folder)
    config = load_config(str(project.folder / "mkdocs.yml"))
    library = MacrosPlugin()
    library.load_config({})
    library.on_config(config)
    library.on_nav(None, config, None)
    assert {*library.variables, *library.macros, *library.filters} == set(LIBRARY_NAMES)


@pytest.mark.parametrize(
    ("page", "shown"),
    [
        ("{{ config.site_name }}", "Mine"),
        ('{{ ("}}" ~ config.site_name)[2:] }}', "Mine"),
        ('{{ ["a/b"] | map("relative_url") | first }}', "a/b"),
        ('{% include "part.txt" %}', "Mine"),
    ],
)
def test_a_page_gets_those_names_however_it_asks(project, page, shown):
    project.write("mkdocs.yml", "site_name: Mine\ntheme: material\nplugins: [benchtrail]")
    project.write("docs/part.txt", "{{ config.site_name }}")
    project.build(f"# A\n\nIt is {page}.")
    assert f"It is {shown}." in project.html()
