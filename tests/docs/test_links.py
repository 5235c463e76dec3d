import re

import pytest
from doc_pages import PAGES, ROOT, anchors, inline_code, links, text_of


def broken_links(text, page):
    broken = []
    for link in links(text):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if ":" not in path and not (
            target.exists() and (not anchor or anchor in anchors(target.read_text("utf-8")))
        ):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES)
def test_links_and_named_files_exist(page):
    assert broken_links(text_of(page), ROOT / page) == []
    folders = r"(benchmarks|checks|docs|examples|scripts|src|tests)/[\w/.]*"
    files = [code for code in inline_code(text_of(page)) if re.fullmatch(folders, code)]
    assert [file for file in files if not (ROOT / file).exists()] == []


def test_a_missing_file_or_heading_is_a_broken_link(tmp_path):
    text = "# A `b`, c\n[x](#a-b-c) [x](a.md#a-b-c) [x](#a) [x](b.md) ![x](c.jpg) [x](https://d)"
    (tmp_path / "a.md").write_text(text)
    assert broken_links(text, tmp_path / "a.md") == ["#a", "b.md", "c.jpg"]


def test_the_readme_leads_to_every_page():
    linked = {link.partition("#")[0] for link in links(text_of("README.md"))}
    assert set(PAGES) - linked == {"README.md"}
