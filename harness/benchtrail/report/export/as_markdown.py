"""A page as GitHub's Markdown, with its images and CSV files in a folder beside it."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

from bs4 import Tag
from markdownify import ATX, MarkdownConverter
from markupsafe import escape

from benchtrail.report.export import simplifying
from benchtrail.report.export.article import Article

_SAFE_IN_ADDRESS = "%/:?#&=+,;@!$'*~"
# GitHub reads dollars as mathematics, and a blog's generator runs double braces.
_MARKUP = re.compile(r"[\\`*\[\]<>|~${}]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|!$")
_START_OF_BLOCK = re.compile(r"^\s*(?=[-+#=]+(?:\s|$))|^\s*\d+(?=[.)](?:\s|$))")


@dataclass(frozen=True)
class MarkdownExport:
    text: str
    files: dict[str, bytes]
    """By their name in the folder."""


def convert(article: Article, marker: str, folder_name: str) -> MarkdownExport:
    simplifying.simplify(article)
    names: dict[str, str] = {}
    for attribute, selector in (("src", "[src]"), ("href", "a[href][download]")):
        for element in article.content.select(selector):
            reference = str(element[attribute])
            path = article.path_of(reference)
            if path is None:
                article.note_if_remote(reference)
                continue
            if path not in names:
                names[path] = _free_name(path, set(names.values()))
            element[attribute] = quote(f"{folder_name}/{names[path]}")
    converter = _Converter(heading_style=ATX, bullets="-", wrap=True, wrap_width=None)
    links = article.content.select('a[href^="#"]:not(.footnote-ref)')
    converter.link_targets = frozenset(unquote(str(link["href"])[1:]) for link in links)
    text = converter.convert_soup(article.content).strip()
    return MarkdownExport(f"{text}\n\n{marker}\n", {name: article.read(path) for path, name in names.items()})


def _free_name(path: str, taken: set[str]) -> str:
    name = posixpath.basename(path)
    stem, suffix = posixpath.splitext(name)
    count = 1
    while name in taken:
        count += 1
        name = f"{stem}-{count}{suffix}"
    return name


def _address(reference: object) -> str:
    return quote(str(reference), safe=_SAFE_IN_ADDRESS)


class _Converter(MarkdownConverter):
    """Where the library would let text from data be read as markup, this does not."""

    link_targets: frozenset[str] = frozenset()

    def escape(self, text: str, parent_tags: Any) -> str:
        escaped = _MARKUP.sub(r"\\\g<0>", text)
        return _START_OF_BLOCK.sub(r"\g<0>\\", escaped)

    def convert_a(self, el: Tag, text: str, parent_tags: Any) -> str:
        href = el.get("href")
        if "footnote-ref" in el.get_attribute_list("class"):
            return f"[^{el.get_text()}]"
        if not href or not text.strip() or "_noformat" in parent_tags:
            return text
        return f"[{text.strip()}]({_address(href)})"

    def process_tag(self, node: Tag, parent_tags: Any = None) -> str:
        if "arithmatex" in node.get_attribute_list("class"):
            # MkDocs leaves the formula between \( and \), or \[ and \].
            formula = node.get_text().strip()[2:-2].strip()
            return f"${formula}$" if node.name == "span" else f"\n\n$$\n{formula}\n$$\n\n"
        text: str = super().process_tag(node, parent_tags)  # type: ignore[misc]
        anchor = node.get("id")
        if anchor not in self.link_targets:
            return text
        # Each host makes other anchors of headings, so a target gets one of its own.
        return f'\n\n<a id="{escape(anchor)}"></a>\n\n{text.lstrip()}' if text.startswith("\n") else text

    def convert_input(self, el: Tag, text: str, parent_tags: Any) -> str:
        if el.get("type") != "checkbox":
            return ""
        return "[x]" if el.has_attr("checked") else "[ ]"

    def convert_img(self, el: Tag, text: str, parent_tags: Any) -> str:
        description = " ".join(str(el.get("alt", "")).split())
        return f"![{self.escape(description, parent_tags)}]({_address(el.get('src', ''))})"

    def convert_code(self, el: Tag, text: str, parent_tags: Any) -> str:
        code: str = super().convert_code(el, text, parent_tags)  # type: ignore[misc]
        return code.replace("|", r"\|") if "table" in parent_tags else code

    convert_kbd = convert_samp = convert_code

    def convert_pre(self, el: Tag, text: str, parent_tags: Any) -> str:
        longest = max(map(len, re.findall("`+", text)), default=0)
        fence = "`" * max(longest + 1, 3)
        named = re.search(r"\blanguage-([\w+-]+)|\b(mermaid)\b", _classes_around(el))
        language = (named[1] or named[2]) if named else ""
        code = text.strip("\n")
        return f"\n\n{fence}{language}\n{code}\n{fence}\n\n"

    def convert_sub(self, el: Tag, text: str, parent_tags: Any) -> str:
        is_footnote = el.select_one(".footnote-ref")
        return text if is_footnote else f"<{el.name}>{text}</{el.name}>"

    convert_sup = convert_sub

    def convert_li(self, el: Tag, text: str, parent_tags: Any) -> str:
        if not str(el.get("id", "")).startswith("fn:"):
            return str(super().convert_li(el, text, parent_tags))  # type: ignore[misc]
        number = len(el.find_previous_siblings("li")) + 1
        return f"[^{number}]: {' '.join(text.split())}\n"

    def convert_table(self, el: Tag, text: str, parent_tags: Any) -> str:
        lines = text.strip().split("\n")
        if headings := el.select("thead th"):
            rules = ["---:" if "bt-number" in th.get_attribute_list("class") else "---" for th in headings]
            lines[1] = f"| {' | '.join(rules)} |"
        return "\n\n{}\n\n".format("\n".join(lines))


def _classes_around(pre: Tag) -> str:
    tags = [pre, pre.parent, pre.code]
    return " ".join(name for tag in tags if tag for name in tag.get_attribute_list("class"))
