"""The folder of a repetition: what it takes from the original site, and the project that it becomes."""

from __future__ import annotations

import json
import os
import secrets
import shutil
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from benchtrail.analysis.records import paths
from benchtrail.analysis.values.entry import TrailEntry
from benchtrail.analysis.values.formula import leaves, sources
from benchtrail.cli.output.terminal import DATA, say
from benchtrail.errors import UserError, suggest
from benchtrail.hashing import sha256
from benchtrail.report.draft.starter import ensure_site
from benchtrail.report.draft.syntax import call, literal, printed
from benchtrail.report.repetition.original import Original
from benchtrail.report.review import download
from benchtrail.report.review.published import Published
from benchtrail.report.trail import links
from benchtrail.runs.disk import study_file, study_inputs
from benchtrail.runs.disk.stored import StoredRun
from benchtrail.runs.disk.yaml_document import YamlDocument
from benchtrail.runs.labels import check_study_name

_MARK = Path("repetition.json")
_WRITTEN = ("data", "docs", "mkdocs.yml", "site", links.SOURCES)
_NEW_FOLDER = "Make an empty folder, and run the command there."


class MissingInput(UserError):
    """The study reads a file that the site does not carry."""


@dataclass(frozen=True)
class Mark:
    """What the folder is for, so that the command can be run in it again."""

    site: str
    study: str
    suffix: str
    """Tells its machine from others with the same hardware."""


def earlier_mark() -> Mark | None:
    """Refuses a folder that holds another project."""
    if _MARK.is_file():
        try:
            return Mark(**json.loads(_MARK.read_bytes()))
        except (ValueError, TypeError) as error:
            raise UserError("benchtrail repeat did not write this.", _NEW_FOLDER, str(_MARK)) from error
    if taken := [name for name in _WRITTEN if os.path.lexists(name)]:
        raise UserError(f"This folder has a {taken[0]} already, and repeat replaces nothing.", _NEW_FOLDER)
    return None


class Folder:
    def __init__(self, site: Published, asked: str | None, earlier: Mark | None) -> None:
        self.site = site
        self.study = _chosen_study(site, earlier.study if earlier and not asked else asked)
        name = site.name if download.is_address(site.name) else site.folder.resolve().name
        self.mark = earlier or Mark(name, self.study, secrets.token_hex(2))
        if (self.mark.site, self.mark.study) != (name, self.study):
            raise UserError(f"This folder repeats {self.mark.study} of {self.mark.site}.", _NEW_FOLDER)
        self.study_file = DATA / self.study / "study.yml"

    @property
    def originals(self) -> list[StoredRun]:
        runs = self.site.store.study(self.study).own
        return [run for run in runs if not run.superseded and not run.manifest.imported]

    @property
    def is_edited(self) -> bool:
        """Whether the user has changed their copy of the study file."""
        return sha256(self.study_file) != self.site.listed[self.study_file.as_posix()]

    @property
    def setup(self) -> str:
        """What the author says of it."""
        path = self.study_file.as_posix()
        return str(study_file.load(self.site.folder / path, path).get("setup") or "").strip()

    def take_study_file(self) -> list[str]:
        """Gives the paths of that file and of its inputs. A file that is here already is the user's."""
        _MARK.write_text(json.dumps(asdict(self.mark), indent=2) + "\n", encoding="ascii")
        taken = [self._take(self.study_file.as_posix())]
        for name in study_inputs.named_in(YamlDocument(self.study_file).data):
            within = study_inputs.within_folder(name)
            path = f"data/{self.study}/{within}"
            if not within or not (path in self.site.listed or Path(path).is_file()):
                remedy = f"Get it, put it in data/{self.study}/, and let the study file there name it."
                what = f'it reads "{name}", which the site does not carry.{self._hash_of_prompts(name)}'
                raise MissingInput(what, remedy, str(self.study_file))
            taken.append(self._take(path))
        return taken

    def take_report(self) -> Original:
        """The original's records and its pages' source, and a page that sets the two side by side."""
        entries = _entries_of_report(self.site, self.study)
        read = (
            path
            for entry in entries
            for formula in [entry.formula, *entry.formulas]
            for path in sources(formula)
        )
        studies = {self.study, *(paths.source(path).study for path in read if paths.is_source(path))}
        for name in studies & set(self.site.store.names):
            self._copy(self.site.store.study(check_study_name(name)).hashes)
            if name != self.study:
                self._copy([f"data/{name}/study.yml"])
        self._copy(
            path for path in self.site.listed if path.startswith(f"{links.SOURCES}/") and _is_text(path)
        )
        original = Original(site=self.mark.site, entries=entries)
        original.write(self.study_file.parent)
        _write_page(self.study)
        return original

    def _take(self, path: str) -> str:
        if not Path(path).exists():
            self._copy([path])
        elif path in self.site.listed and sha256(path) != self.site.listed[path]:
            say(f"{path} differs from the site's, and is used as it is. Delete it to get the site's again.")
        return path

    def _copy(self, wanted: Iterable[str]) -> None:
        """Only what the site lists, and so what has been verified."""
        for path in wanted:
            if path in self.site.listed:
                Path(path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self.site.folder / path, path)

    def _hash_of_prompts(self, name: str) -> str:
        for run in self.originals:
            settings = run.facts.get("settings", {})
            for key in ("prompts", "trace"):
                if settings.get(key) == Path(name).name:
                    return f" Its SHA-256 hash is {settings.get(f'{key}_sha256')}."
        return ""


def study_of_page(site: Published, address: str) -> str | None:
    """Where the address is that of a page, and the page reads the runs of a single study."""
    if not download.is_address(address):
        return None
    path = unquote(urlsplit(address).path).removeprefix(unquote(urlsplit(site.name).path)).strip("/")
    studies: set[str] = set()
    for entry in site.entries:
        if path and entry.page in (path, f"{path}/index.html"):
            read = map(paths.source, sources(entry.formula))
            studies.update(source.study for source in read if not source.is_table)
    return studies.pop() if len(studies) == 1 else None


def _chosen_study(site: Published, asked: str | None) -> str:
    measured = [
        name
        for name in site.store.names
        if any(not run.manifest.imported for run in site.store.study(name).stored)
    ]
    if asked is None and len(measured) == 1:
        (asked,) = measured
    if asked is None:
        raise UserError("It is not clear which study is meant.", f"Add --study. {suggest('', measured)}")
    if asked not in measured:
        raise UserError(f'The site has no measured study "{asked}".', suggest(asked, measured))
    if f"data/{check_study_name(asked)}/study.yml" not in site.listed:
        raise UserError(
            f'The site does not carry the study file of "{asked}", so it cannot be repeated.',
            "Ask its author to measure from a study file, and to build with rules: 2 or publish_sources: true.",
        )
    return asked


def _entries_of_report(site: Published, study: str) -> list[TrailEntry]:
    """All the claims of each page that makes one about the study, and every measured value that rests on it."""
    pages_of_runs = {links.source_page(run.path) for each in site.store.studies() for run in each.stored}
    entries = [entry for entry in site.entries if entry.page not in pages_of_runs]
    own = {run.path for run in site.store.study(study).own}
    repetitions = {run.path for run in site.store.study(study).stored} - own
    reports = set()
    for entry in entries:
        if entry.claim and any(own.intersection(sources(formula)) for formula in entry.formulas):
            reports.add(entry.page)

    def is_kept(entry: TrailEntry) -> bool:
        if entry.claim:
            return entry.page in reports
        metrics = [leaf for leaf in leaves(entry.formula) if leaf["op"] == "metric"]
        read = {path for leaf in metrics for path in leaf["sources"]}
        return bool(read & own) and not read & repetitions

    return [replace(entry, files=[], places=[]) for entry in filter(is_kept, entries)]


def _is_text(path: str) -> bool:
    return path.endswith((".md", ".txt")) and "/." not in path


def _write_page(study: str) -> None:
    page = Path("docs/index.md")
    if not page.exists():
        title = printed(f"study({literal(study)}).title")
        page.parent.mkdir(exist_ok=True)
        page.write_text(f"# Repeated: {title}\n\n{call('repetition', literal(study))}\n", encoding="utf-8")
    ensure_site(Path())
