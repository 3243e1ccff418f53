"""A batch file's rows, as fields. What the fields must hold is checked in jobs.py."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...substrate.documents import MAX_YAML_BYTES, parse_json, parse_yaml, read_bytes
from ...substrate.errors import InputError

MAX_FILE_BYTES = 50_000_000
MAX_ROWS = 100_000
MAX_LINES_ABOVE_HEADER = 50
DELIMITERS = ",;\t|"
# Spreadsheets quote only their own delimiter, so with one column no other may split a cell.
NO_DELIMITER = "\x1f"
_PLURALS = {"prompts": "prompt", "names": "name", "images": "image", "models": "model"}


@dataclass(frozen=True)
class Row:
    place: str  # for messages: "line 3"
    content: Any  # a prompt, a mapping of fields, or the InputError that reading it met


def field_name(heading: object) -> str:
    name = str(heading).strip().lower()
    return _PLURALS.get(name, name)


def read_rows(path: Path, encoding: str | None, notes: list[str]) -> list[Row]:
    """`notes` is told of whatever is left out."""
    readers = {
        **dict.fromkeys(("", ".txt", ".text"), _text_rows),
        **dict.fromkeys((".csv", ".tsv"), _table_rows),
        **dict.fromkeys((".jsonl", ".ndjson"), _json_line_rows),
        **dict.fromkeys((".yaml", ".yml"), _yaml_rows),
        ".json": _json_rows,
    }
    reader = readers.get(path.suffix.lower())
    if reader is None:
        raise InputError(f"{path}: a batch file is .txt, .csv, .tsv, .jsonl, .json or .yaml. Save it as one of those.")
    data = read_bytes(path, MAX_YAML_BYTES if reader is _yaml_rows else MAX_FILE_BYTES)
    advice = "Save it as UTF-8 (in Excel, 'CSV UTF-8'), or name its encoding, as in --encoding cp1252 or utf-16."
    try:
        text = data.decode(encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeError:
        raise InputError(f"{path}: not {encoding or 'UTF-8'} text. {advice}") from None
    except LookupError:
        raise InputError(f"There is no text encoding named {encoding!r}.") from None
    if "\0" in text:
        raise InputError(f"{path}: not {encoding or 'UTF-8'} text. {advice}")
    text = re.sub(r"\r+\n|\r", "\n", text)
    text = re.sub(r"(?m)^```\w*[ \t]*$", "", text)  # pasted from a chat, a code fence would be paid for as a prompt
    rows = list(itertools.islice(reader(text, str(path), notes), MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise InputError(f"{path}: more than the limit of {MAX_ROWS:,} rows")
    if not rows:
        raise InputError(f"{path}: holds no prompt")
    return rows


def _lines(text: str) -> Iterator[tuple[str, str]]:
    # Not splitlines(): a prompt may hold U+2028.
    for number, line in enumerate(text.split("\n"), 1):
        if line := line.lstrip("\ufeff").rstrip("\x1a").strip():
            yield f"line {number}", line


def _text_rows(text: str, source: str, notes: list[str]) -> Iterator[Row]:
    # Spreadsheets give their tab-separated files the name .txt.
    if "prompt" in map(field_name, text.lstrip().partition("\n")[0].split("\t")):
        yield from _table_rows(text, source, notes)
        return
    comments = 0
    for place, line in _lines(text):
        if re.match(r"#+(\s|$)", line):
            comments += 1
        else:
            yield Row(place, line)
    if comments:
        notes.append(f"Left out as comments: {comments} line(s) that start with '# '.")


def _header(lines: list[str], source: str) -> tuple[int, str, list[str]]:
    """The header's index, the delimiter and the headings. A title may stand above."""
    for index, line in enumerate(lines[:MAX_LINES_ABOVE_HEADER]):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            headings = [field_name(cell) for cell in cells]
            if "prompt" in headings:
                return index, delimiter if len(headings) > 1 else NO_DELIMITER, headings
    raise InputError(f"{source}: no column is headed 'prompt'. Add a header row, or use a .txt file for bare prompts.")


def _table_rows(text: str, source: str, notes: list[str]) -> Iterator[Row]:
    lines = text.rstrip("\x1a").split("\n")
    index, delimiter, headings = _header(lines, source)
    if repeated := [name for name in headings if name and headings.count(name) > 1]:
        raise InputError(f"{source}: two columns are headed {repeated[0]!r}")
    if any(line.strip(f'{DELIMITERS}" ') and not line.startswith("sep=") for line in lines[:index]):
        notes.append(f"Left out: the text above the header in line {index + 1}.")
    body = io.StringIO("\n".join(lines[index + 1 :]))
    table = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = index + 2
    try:
        for cells in table:
            place, start = f"line {start}", index + 2 + table.line_num
            cells = [cell.strip() for cell in cells]
            if not any(cells) or [field_name(cell.lstrip("\ufeff")) for cell in cells] == headings:
                continue
            fields = list(itertools.zip_longest(headings, cells, fillvalue=""))
            # The first column may have no heading: pandas and R put their row numbers there.
            if stray := next((cell for heading, cell in fields[1:] if cell and not heading), None):
                advice = f"Put a prompt that holds {delimiter!r} in double quotes."
                yield Row(place, InputError(f"{stray[:40]!r} is under no heading. {advice}"))
            else:
                yield Row(place, {heading: cell for heading, cell in fields if heading})
    except csv.Error as error:
        raise InputError(f"{source}: line {start}: not valid CSV ({error}); check its double quotes") from None


def _json_line_rows(text: str, _source: str, _notes: list[str]) -> Iterator[Row]:
    for place, line in _lines(text):
        try:
            yield Row(place, parse_json(line, place))
        except InputError as error:
            yield Row(place, InputError(str(error).removeprefix(f"{place}: ")))


def _json_rows(text: str, source: str, _notes: list[str]) -> Iterator[Row]:
    return _listed(parse_json(text, source), source)


def _yaml_rows(text: str, source: str, _notes: list[str]) -> Iterator[Row]:
    return _listed(parse_yaml(text, source), source)


def _listed(document: Any, source: str) -> Iterator[Row]:
    """A list, bare or under a single key such as `prompts`."""
    if isinstance(document, dict) and len(document) == 1:
        (document,) = document.values()
    if not isinstance(document, list | None):
        raise InputError(f"{source}: expected a list, each entry a prompt or a mapping with `prompt`")
    for number, entry in enumerate(document or (), 1):
        yield Row(f"entry {number}", entry)
