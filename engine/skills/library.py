"""Skills: short Markdown notes that join a prompt when their task and keywords match."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import yaml

from ..substrate.errors import InputError

BUILT_IN_FOLDER = Path(__file__).parent / "built_in"
MAX_BUILT_IN_MATCHES = 3
MAX_SKILL_BYTES = 20_000
TASKS = ("design", "part")
_HEADER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)(.*)", re.DOTALL)


@dataclass(frozen=True)
class Skill:
    name: str
    text: str
    tasks: tuple[str, ...] = TASKS
    keywords: tuple[str, ...] = ()  # none: always chosen


def _strings(header: dict[str, object], field: str, path: Path) -> tuple[str, ...]:
    value = header.get(field) or []
    items = value.split(",") if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise InputError(f"{path}: {field} must be a list of words")
    return tuple(item.strip() for item in items if item.strip())


def read_skill(path: Path) -> Skill:
    try:
        if path.stat().st_size > MAX_SKILL_BYTES:
            raise InputError(f"{path}: a skill may have {MAX_SKILL_BYTES:,} bytes at most, as every prompt pays for it")
        content = path.read_text(encoding="utf-8-sig")
        found = _HEADER.fullmatch(content)
        # BaseLoader builds only strings, lists and dicts, so keywords such as `on` and `500` stay words.
        header = (yaml.load(found[1], yaml.BaseLoader) or {}) if found else {}
    except (OSError, UnicodeDecodeError, yaml.YAMLError) as error:
        raise InputError(f"{path}: not a readable skill: {error}") from None
    if not found and content.lstrip().startswith("---"):
        raise InputError(f"{path}: the header has no closing --- line")
    if not isinstance(header, dict) or set(header) - {"tasks", "keywords"}:
        raise InputError(f"{path}: the header may hold only `tasks:` and `keywords:`")
    tasks = _strings(header, "tasks", path) or TASKS
    if unknown := set(tasks) - set(TASKS):
        raise InputError(f"{path}: tasks may be design or part, not {', '.join(sorted(unknown))}")
    return Skill(path.stem, (found[2] if found else content).strip(), tasks, _strings(header, "keywords", path))


def skill_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder of skills")
    paths = [path for path in folder.iterdir() if path.suffix.lower() == ".md" and not path.name.startswith(".")]
    return [path for path in sorted(paths) if path.stem.lower() != "readme"]


def _read_folder(folder: Path) -> dict[str, Skill]:
    return {path.stem: read_skill(path) for path in skill_files(folder)}


def _words(text: str) -> str:
    """Lower case with single spaces; DrawerFront and drawer_front are two words."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold()))


def _matches(skill: Skill, words: str) -> int:
    # Whole words, or their plurals. Scripts that are written without spaces match anywhere.
    patterns = (rf"(?<![a-z0-9]){re.escape(_words(keyword))}(e?s)?(?![a-z])" for keyword in skill.keywords)
    return sum(bool(re.search(pattern, words)) for pattern in patterns)


def _without_modifiers(words: str, skills: Sequence[Skill]) -> str:
    """A desk lamp is no desk: of two keywords in a row, the second names the thing."""
    keywords = "|".join(re.escape(_words(keyword)) for skill in skills for keyword in skill.keywords)
    return re.sub(rf"\b({keywords}) (?=({keywords})(e?s)?\b)", "", words)


def select_skills(
    task: Literal["design", "part"], subject: str, extra_folders: Sequence[Path] = (), brief: str = ""
) -> list[Skill]:
    """The task's general skills, the built-in ones that match `subject` best, then all of the user's that match.

    A user's skill replaces the built-in one of the same name, and may also match the brief, which names neighbours too.
    """
    own = {name: skill for folder in extra_folders for name, skill in _read_folder(folder).items()}
    built_in = [skill for name, skill in _read_folder(BUILT_IN_FOLDER).items() if name not in own]
    words = _without_modifiers(_words(subject), [skill for skill in built_in if task in skill.tasks])
    general = [skill for skill in built_in if task in skill.tasks and not skill.keywords]
    matching = [skill for skill in built_in if task in skill.tasks and _matches(skill, words)]
    matching.sort(key=lambda skill: -_matches(skill, words))
    words = _words(f"{subject} {brief}")
    added = [s for s in own.values() if s.text and task in s.tasks and (not s.keywords or _matches(s, words))]
    return general + matching[:MAX_BUILT_IN_MATCHES] + added
