"""The content of one built page, without the theme around it and without what works only on the site."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from bs4 import BeautifulSoup, Tag

_CONTENT = ("article.md-content__inner", '[role="main"]', "main", "body")
_ONLY_ON_THE_SITE = "script, link, .headerlink, .md-content__button, .md-source-file, [data-panel]"


@dataclass
class Article:
    site: Path
    """The folder of the built site."""
    file: str
    """The page's HTML file within it."""
    url: str
    """Where the page is published. Empty if that is not known."""
    title: str
    document: BeautifulSoup
    content: Tag
    remarks: dict[str, None] = field(default_factory=dict)
    """What the author should know, each once."""

    def new(self, name: str, *children: Tag | str, **attributes: str) -> Tag:
        tag = self.document.new_tag(name, attrs=attributes)
        tag.extend(children)
        return tag

    def path_of(self, reference: str, seen_from: str = "") -> str | None:
        """The file of the site that a link of the page names, or one of the file `seen_from`."""
        parts = urlsplit(reference)
        if parts.scheme or parts.netloc or not parts.path:
            return None
        folder = posixpath.dirname(f"/{seen_from or self.file}")
        path = posixpath.normpath(posixpath.join(folder, unquote(parts.path))).lstrip("/")
        return path if (self.site / path).is_file() else None

    def read(self, path: str) -> bytes:
        return (self.site / path).read_bytes()

    def note_if_remote(self, reference: str) -> None:
        if urlsplit(reference).netloc:
            self.remarks[
                f"{reference} is on another host, so it is not included, and will not show offline."
            ] = None


def open_article(site: Path, file: str, url: str, title: str) -> Article:
    document = BeautifulSoup((site / file).read_text(encoding="utf-8"), "html.parser")
    content = next(filter(None, map(document.select_one, _CONTENT)), document)
    article = Article(site, file, url, title, document, content)
    _replace_simulators(article)
    for element in content.select(_ONLY_ON_THE_SITE):
        element.decompose()
    for link in content.select("a[href]:not([download])"):
        _lead_to_the_site(article, link)
    if url:
        content.append(article.new("p", "From ", article.new("a", url, href=url), **{"class": "bt-foot"}))
    else:
        article.remarks[
            "Numbers do not link to their trails: set site_url in mkdocs.yml, or give --site-url."
        ] = None
    return article


def _replace_simulators(article: Article) -> None:
    for simulator in article.content.select("section.bt-air"):
        words = "An airflow simulator runs here on the site."
        address = f"#{simulator.get('id')}"
        note = article.new("a", words, href=article.url + address) if article.url else words
        simulator.replace_with(article.new("p", article.new("em", note), id=address[1:]))
        article.remarks["The airflow simulator needs the site, so a note stands in its place."] = None


def _lead_to_the_site(article: Article, link: Tag) -> None:
    """Where the site's address is not known, a link into it is left as words."""
    href = str(link["href"])
    parts = urlsplit(href)
    if parts.scheme or parts.netloc or href.startswith("#"):
        return
    if article.url:
        link["href"] = urljoin(article.url, href)
    elif link.has_attr("class"):
        del link["href"]
    else:
        link.unwrap()


def origin_legend(article: Article) -> Tag | None:
    """The sentence under the title that says what the underlines mean."""
    return article.content.select_one(".bt-legend p:has(> .bt-sample)")
