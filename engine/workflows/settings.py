"""Settings, from the command line, the workspace and the config file, in that order."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from ..substrate.documents import Document, read_document, validate
from ..substrate.errors import InputError
from ..substrate.files import write_json
from ..substrate.workspace import Workspace

if TYPE_CHECKING:  # `check` needs settings, and no backend
    from ..backends.choice import BackendChoice
    from ..backends.image_models import ImageChoice

BackendName = Literal["anthropic", "claude-cli", "openai", "gemini", "handoff"]

# A model's name and address mean nothing to another backend.
_BELONGS_TO = {
    "backend": ("model", "base_url"),
    "judge_backend": ("judge_model", "judge_base_url"),
    "image_backend": ("image_model",),
}
# What takes a choice of the config file or the workspace back; for any other, empty text does.
_UNSETS = {"judge_backend": "same", "image_backend": "none"}
_REMEMBERED = {*_BELONGS_TO, *(name for names in _BELONGS_TO.values() for name in names), "max_cost", "fix_rounds"}


class Settings(Document):
    version: Literal[1] = 1
    backend: BackendName = "anthropic"
    model: str | None = None
    base_url: str | None = None
    judge_backend: BackendName | None = None
    judge_model: str | None = None
    judge_base_url: str | None = None
    image_backend: Literal["openai", "gemini"] | None = None
    image_model: str | None = None
    max_cost: float = Field(5.0, ge=0)
    workers: int | None = Field(None, ge=1, le=256)
    fix_rounds: int = Field(3, ge=0, le=20)
    blender: Path | None = None
    skills: tuple[Path, ...] = ()

    def choice(self, role: Literal["agent", "judge"]) -> "BackendChoice":
        from ..backends.choice import BackendChoice

        own = BackendChoice(backend=self.backend, model=self.model, base_url=self.base_url)
        if role == "agent":
            return own
        judge = BackendChoice(
            backend=self.judge_backend or self.backend,
            base_url=self.judge_base_url or (None if self.judge_backend else self.base_url),
        )
        same_service = (judge.backend, judge.base_url) == (own.backend, own.base_url)
        return judge.model_copy(update={"model": self.judge_model or (self.model if same_service else None)})

    @property
    def image_choice(self) -> "ImageChoice | None":
        if not self.image_backend:
            return None
        from ..backends.image_models import ImageChoice

        return ImageChoice(backend=self.image_backend, model=self.image_model)


def config_file() -> Path:
    return Path.home() / ".config" / "opentopos" / "config.yaml"


def _in_force(fields: dict[str, Any], backend: str) -> Any:
    return fields.get(backend) or (fields["backend"] if backend == "judge_backend" else None)


def _over(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    switched = [backend for backend in _BELONGS_TO if _in_force(lower | upper, backend) != _in_force(lower, backend)]
    stale = {name for backend in switched for name in _BELONGS_TO[backend]}
    return {name: value for name, value in lower.items() if name not in stale} | upper


def remembered(workspace: Workspace) -> dict[str, Any]:
    path = workspace.path("settings.json")
    return read_document(path, Settings).model_dump(include=_REMEMBERED) if path.exists() else {}


def resolve_settings(options: dict[str, Any], workspace: Workspace | None = None) -> Settings:
    """`options` holds Settings' fields, and `config`, which is False for no file. None means not given."""
    given = {
        name: None if value == _UNSETS.get(name, "") else value for name, value in options.items() if value is not None
    }
    config = given.pop("config", config_file().exists() and config_file())
    base = read_document(Path(config), Settings) if config else Settings()
    own = validate(_over(base.model_dump(), given), Settings, "options")
    stored = remembered(workspace) if workspace else {}
    if not stored:
        return own
    # A workspace may be someone else's: it can lower the cap but not raise it, and never chooses where a key goes.
    stored["max_cost"] = min(stored["max_cost"], base.max_cost)
    settings = validate(_over(base.model_dump() | stored, given), Settings, "options")
    for name in ("base_url", "judge_base_url"):
        if (address := getattr(settings, name)) and address != getattr(own, name):
            raise InputError(
                f"This workspace was made with {address}. To go on with it, pass --{name.replace('_', '-')}."
            )
    return settings


def remember_settings(workspace: Workspace, settings: Settings) -> None:
    kept = settings.model_dump(mode="json", include=_REMEMBERED, exclude_none=True)
    write_json(workspace.path("settings.json"), {"version": settings.version, **kept})
