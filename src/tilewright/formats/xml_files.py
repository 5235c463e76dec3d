"""Reading an XML label file: no entities, bounded nesting, tags in lower case."""

import re
from operator import attrgetter
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from tilewright.errors import DataError
from tilewright.formats.limits import MAX_NESTING

_DECLARATION = re.compile(r"\A(\s*)<\?xml[^>\n]*>")
_TAG = attrgetter("tag")
_CHUNK = 1 << 16


def parse_xml(text: str, path: Path) -> Element:
    """The root element. Tags lose their namespace and their capitals."""
    if (at := text.find("<!ENTITY")) >= 0:
        message = "XML entities are not expanded; remove the declaration and write their values"
        raise DataError(message, path, text.count("\n", 0, at) + 1)
    # The text is decoded already, and a blank line above the declaration would be an error.
    text = _DECLARATION.sub(r"\1", text)
    builder = TreeBuilder()
    document = builder.start("document", {})  # A handle on the tree while it grows.
    parser = XMLParser(target=builder)
    try:
        for start in range(0, len(text), _CHUNK):
            parser.feed(text[start : start + _CHUNK])
            if len(text) > _CHUNK and _open_too_deep(document):
                raise _too_deep(path)
        parser.close()
    except ParseError as error:
        problem = str(error).partition(": line ")[0]
        advice = "repair it or save it again; in a name, & is written &amp; and < is &lt;"
        raise DataError(f"broken XML, {problem}; {advice}", path, error.position[0]) from None

    tags = "".join(set(map(_TAG, document.iter())))
    if "}" in tags or not tags.islower():
        for element in document.iter():
            element.tag = element.tag.rpartition("}")[2].lower()
    parents = [document]
    for _ in range(MAX_NESTING):
        if not (parents := [child for parent in parents for child in filter(len, parent)]):
            return document[0]
    raise _too_deep(path)


def _open_too_deep(element: Element) -> bool:
    """Looks only at the newest branch, so that a huge file is refused before it is all built."""
    for _ in range(MAX_NESTING + 1):
        if not len(element):
            return False
        element = element[-1]
    return True


def _too_deep(path: Path) -> DataError:
    return DataError(f"the XML is nested more than {MAX_NESTING} deep, so it holds no labels", path)
