"""The reference pages against the code. A default in backticks is exact; any other is in words."""

import inspect
import re
from dataclasses import asdict
from functools import reduce

import pytest
from doc_pages import inline_code, rows, sections, text_of
from made_scenes import run

import tilewright as tw
from tilewright.augment.colour import ColourJitter
from tilewright.datasets import text as text_sets
from tilewright.datasets import tiles as tile_sets
from tilewright.datasets.variation import Variation
from tilewright.formats.table import READERS, WRITERS
from tilewright.planning.crops import CropPolicy

SETTINGS = sections(text_of("docs/settings.md"))
COMMANDS = sections(text_of("docs/commands.md"))
VERBS = [title for title in COMMANDS if " " not in title]
API = text_of("docs/python.md")
ENTRIES = [entry for cell, _ in rows(API, "Name") for entry in inline_code(cell)]
# What these signatures leave to `**settings`.
FURTHER_SETTINGS = {
    "TextCrops": (CropPolicy(), ColourJitter(), text_sets._Output()),
    "TileDataset": (Variation(), tile_sets._JITTER),
}


def flags_in(text):
    """Each flag of the tables, with its default."""
    return {re.search(r"--[\w-]+", flag)[0]: default for flag, default, _ in rows(text, "Flag")}


def numbers(text):
    return re.findall(r"\d+(?:\.\d+)?", text)


def assert_default(flag, written, exact, description):
    """Where the code's default is worked out, the page must have the numbers that its help has."""
    if exact is None:
        assert "`" not in written, flag
        assert set(numbers(description.partition("Default:")[2])) <= set(numbers(written)), flag
    else:
        assert written == f"`{exact}`", flag


def test_the_settings_are_those_of_the_recipe():
    written = flags_in(SETTINGS["Recipe"])
    fields = {f"--{name}".replace("_", "-"): item for name, item in tw.Recipe.model_fields.items()}
    assert written.keys() == fields.keys()
    for flag, field in fields.items():
        exact = field.default if type(field.default) in (str, int, float) else None
        assert_default(flag, written[flag], exact, field.description)
        assert (written[flag] == "off") == (field.default is False), flag


@pytest.fixture
def help_of(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "500")  # one line for each entry

    def help_of(*verb):
        assert run(*verb, "--help") == 0
        return capsys.readouterr().out

    return help_of


def test_every_verb_has_a_section(help_of):
    assert re.findall(r"(?m)^[^\w-]+([a-z]+)  +[A-Z]", help_of()) == VERBS


@pytest.mark.parametrize("verb", VERBS)
def test_a_verb_has_the_flags_of_its_section(verb, help_of):
    section = COMMANDS[verb]
    recipe = flags_in(SETTINGS["Recipe"]) if "settings.md#recipe" in section else {}
    source = flags_in(SETTINGS["Source"]) if "settings.md#source" in section else {}
    written = flags_in(section) | source
    actual = dict(re.findall(r"(?m)^\W+?(--[\w-]+)(.*)", help_of(verb)))
    assert (actual.pop("--json", None) is None) == (verb == "preview")
    assert written.keys() | recipe.keys() == actual.keys()
    for flag, default in written.items():
        exact = re.search(r"\[default: ([\w.-]+)\]", actual[flag])
        assert_default(flag, default, exact and exact[1], actual[flag])


def test_the_format_tables_are_those_of_the_code():
    page = text_of("docs/formats.md")
    table = rows(page, "Name")
    assert {name.strip("`") for name, _, read, _ in table if read} == READERS.keys()
    assert {name.strip("`") for name, _, _, written in table if written} == WRITERS.keys()
    assert {row[0].strip("`") for row in rows(page, "`--to`")} == WRITERS.keys()


def parameters(function):
    """Names and defaults, without `self` and `**keywords`."""
    found = inspect.signature(function).parameters.values()
    return {p.name: p.default for p in found if p.name != "self" and p.kind is not p.VAR_KEYWORD}


def test_every_public_name_has_an_entry():
    names = {entry.partition("(")[0] for entry in ENTRIES}
    assert {name for name in names if "." not in name} == set(tw.__all__)


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.partition("(")[0])
def test_an_entry_has_the_signature_of_the_code(entry):
    name, called, signature = entry.removesuffix(")").partition("(")
    *owners, last = name.split(".")
    owner = reduce(getattr, owners, tw)
    if last in inspect.get_annotations(owner):  # a field, which only instances have
        assert not called
    elif called:
        written = parameters(eval(f"lambda {signature}: 0"))
        for keywords, default, _ in rows(sections(API, level=3).get(name, ""), "Keyword"):
            written |= dict.fromkeys(inline_code(keywords), eval(default.strip("`")))
        actual = parameters(getattr(owner, last))
        for settings in FURTHER_SETTINGS.get(name, ()):
            actual |= asdict(settings)
        assert written == actual
    else:
        found = getattr(owner, last)
        assert inspect.isclass(found) or not callable(found), "a function needs its signature"
