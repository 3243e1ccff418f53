"""Reading JSON and YAML documents into models, with errors that name the file and the field."""

import difflib
import json
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from .errors import InputError

MAX_DOCUMENT_BYTES = 8_000_000
MAX_YAML_BYTES = 1_000_000
MAX_FAULTS_SHOWN = 100


class Document(BaseModel):
    """Base of the stored formats: a misspelt field or a NaN is an error, not a default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True, defer_build=True)


ModelT = TypeVar("ModelT", bound=BaseModel)


def _without_repeats(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the field {key!r} is given twice")
    return dict(pairs)


class _UniqueKeyLoader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        _without_repeats([(key.value, None) for key, _ in node.value if isinstance(key, yaml.ScalarNode)])
        return super().construct_mapping(node, deep)


def parse_json(text: str | bytes, source: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        found = error.doc[error.pos :].partition("\n")[0][:40].strip()
        raise InputError(f"{source}: not valid JSON: {error}" + (f", at {found!r}" if found else "")) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source}: not valid JSON: {error}") from None


def parse_yaml(text: str | bytes, source: str) -> Any:
    try:
        return yaml.load(text, _UniqueKeyLoader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{source}: not valid YAML: {error}") from None


def read_bytes(path: Path, limit: int = MAX_DOCUMENT_BYTES) -> bytes:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > limit:
        raise InputError(f"{path}: larger than the limit of {limit / 1e6:g} MB")
    return path.read_bytes()


def read_document(path: Path, model: type[ModelT]) -> ModelT:
    if path.suffix.lower() in (".yaml", ".yml"):
        data = parse_yaml(read_bytes(path, MAX_YAML_BYTES), str(path))
        return validate({} if data is None else data, model, str(path))  # None: empty, or all commented out
    return validate(parse_json(read_bytes(path), str(path)), model, str(path))


def validate(data: Any, model: type[ModelT], source: str) -> ModelT:
    if not isinstance(data, dict):
        raise InputError(
            f"{source}: expected a mapping of fields, found {'nothing' if data is None else 'another value'}"
        )
    try:
        return model.model_validate(data)
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False)[:MAX_FAULTS_SHOWN]
        raise all_faults(
            f"{source}: {line}" for fault in faults for line in _describe(fault, data, model).splitlines()
        ) from None


def all_faults(faults: Iterable[str]) -> InputError:
    """One error with a line for each, so that they can all be fixed at once."""
    return InputError("\n".join(list(dict.fromkeys(faults))[:MAX_FAULTS_SHOWN]))


def _describe(fault: Any, data: Any, model: type[BaseModel]) -> str:
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "extra_forbidden":
        close = difflib.get_close_matches(str(fault["loc"][-1]).lower(), _field_names(model), n=1)
        message = "unknown field" + (f"; did you mean {close[0]!r}?" if close else "")
    location = "".join(_location(fault["loc"], data)).lstrip(".")
    return f"{location}: {message}" if location else str(message)


def _field_names(model: type[BaseModel]) -> list[str]:
    schema = model.model_json_schema()
    return [name for entry in (schema, *schema.get("$defs", {}).values()) for name in entry.get("properties", ())]


def _location(steps: tuple[int | str, ...], data: Any) -> Iterator[str]:
    """Spell a field's path, naming list entries by their `name` where they have one."""
    for step in steps:
        try:
            data = data[step]
        except (KeyError, IndexError, TypeError):
            data = None
        if isinstance(step, str):
            yield f".{step}"
        elif isinstance(data, dict) and isinstance(data.get("name"), str):
            yield f"[{data['name'][:60]}]"
        else:
            yield f"[{step}]"
