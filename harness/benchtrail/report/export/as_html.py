"""A page as one HTML file, with its styles, images and downloads inside it."""

from __future__ import annotations

import base64
import mimetypes
import posixpath
import re
from pathlib import Path

from markupsafe import Markup

from benchtrail.report.authoring.templating import render
from benchtrail.report.export.article import Article, origin_legend

_CSS_URL = re.compile(r"""url\(\s*(["']?)(?!["']?(?:data:|#))([^"')]+)\1\s*\)""")
_ASSETS = Path(__file__).parents[1] / "assets"
_SCRIPTS = ("0-page.js", "table-scroll.js", "table-sort.js", "table-tab-stops.js", "terms.js")
"""Those that need nothing but the page."""
_SOURCES = (("src", "[src]"), ("poster", "[poster]"), ("data", "object[data]"))


def convert(article: Article, marker: str) -> str:
    for attribute, selector in _SOURCES:
        for element in article.content.select(selector):
            element[attribute] = _inside(article, str(element[attribute]))
    for element in article.content.select("[srcset]"):
        del element["srcset"]
    for link in article.content.select("a[href][download]"):
        if path := article.path_of(str(link["href"])):
            link["download"] = posixpath.basename(path)
            link["href"] = _data_address(article, path)
    if (legend := origin_legend(article)) and not article.url:
        legend.contents[0].replace_with("An underline shows where a number came from: ")

    html = article.document.html
    body = article.document.body
    theme = {
        name: value for name, value in (body.attrs if body else {}).items() if name.startswith("data-md-")
    }
    return render(
        "export.html",
        marker=Markup(marker),
        language=html.get("lang", "en") if html else "en",
        title=article.title,
        url=article.url,
        theme=theme,
        styles=[
            _stylesheet(article, str(link["href"]))
            for link in article.document.select("link[rel=stylesheet]")
        ],
        scripts=[Markup((_ASSETS / name).read_text(encoding="utf-8")) for name in _SCRIPTS],
        content=Markup(article.content.decode_contents()),
    )


def _stylesheet(article: Article, href: str) -> Markup:
    path = article.path_of(href)
    if path is None:
        article.note_if_remote(href)
        return Markup()

    def inside(match: re.Match[str]) -> str:
        return f'url("{_inside(article, match[2], seen_from=path)}")'

    css = _CSS_URL.sub(inside, article.read(path).decode(errors="replace"))
    return Markup(css.replace("</style", r"<\/style"))


def _inside(article: Article, reference: str, seen_from: str = "") -> str:
    path = article.path_of(reference, seen_from)
    if path is None:
        article.note_if_remote(reference)
        return reference
    return _data_address(article, path)


def _data_address(article: Article, path: str) -> str:
    media_type, _ = mimetypes.guess_type(path)
    content = base64.b64encode(article.read(path)).decode()
    return f"data:{media_type or 'application/octet-stream'};base64,{content}"
