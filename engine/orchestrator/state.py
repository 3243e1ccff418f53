"""state.json: everything that a run must remember to go on after it was killed."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ..asset.design import Joint, Name
from ..asset.finding import Finding
from ..critic.rubric import Verdict
from ..substrate.documents import parse_json, read_bytes, validate
from ..substrate.errors import InputError
from ..substrate.files import digest, write_file
from ..substrate.workspace import Workspace

MAX_STATE_BYTES = 100_000_000
DESIGN, JOINTS, PROVENANCE = "design.json", "joints.yaml", "joints.compiled.json"
OVERRIDES = "overrides.json"

Blob = Annotated[str, Field(pattern=r"^[0-9a-f]{24}$")]
SourceName = Annotated[
    str, Field(pattern=r"^((design|overrides)\.json|joints\.yaml|joints\.compiled\.json|parts/\w+\.(py|npz))$")
]
Snapshot = dict[SourceName, Blob]
Phase = Literal[
    "designing",  # only the design's tasks run, since the user wants to see it first
    "awaiting_approval",
    "working",  # the round's tasks run
    "deciding",  # they have ended: another round, or the outcome?
    "parked",  # a half-done round is set aside while the best iteration is delivered
    "narrowing",  # there is an outcome, whose colliding joints are still to be narrowed
    "finished",
]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


class PartRecord(Record):
    versions: list[Blob] = []
    briefs: dict[Blob, str] = {}  # for each version, a digest of the design entry that it was made for
    surroundings: dict[str, list[str]] = {}  # what else its agent was told, by version and by conversation
    locked: bool = False
    rejection: str | None = None  # the user's note, until an agent has answered it
    rejections: int = 0
    verdicts: dict[str, Verdict] = {}  # by mesh digest, so a pass lasts until the part changes
    judge_fixes: int = 0
    first_try_ran: bool | None = None
    first_try_box: bool | None = None

    def add_version(self, blob: str, brief: str | None, surroundings: list[str] | None = None) -> None:
        self.versions += [] if blob in self.versions else [blob]
        self.briefs |= {blob: brief} if brief else {}
        self.surroundings.pop(blob, None)
        self.surroundings |= {} if surroundings is None else {blob: surroundings}


class Orders(Record):
    """What the agents are asked to change in this round."""

    design: Blob | None = None  # the design that the orders speak of
    edit: str | None = None
    build: str | None = None
    joints: str | None = None
    parts: dict[Name, str] = {}
    if_redesigned: dict[Name, str] = {}  # as much of that as outlasts a change of the design

    def __bool__(self) -> bool:
        return bool(self.edit or self.build or self.joints or self.parts)


class Iteration(Record):
    number: int
    fix_rounds: int
    snapshot: Snapshot
    missing_parts: int
    findings: list[Finding]
    verdict: Verdict | None
    superseded: bool = False  # by a change of the user's, which a rollback must not undo

    @property
    def errors(self) -> int:
        return sum(finding.is_error for finding in self.findings)

    @property
    def faults(self) -> int:
        """With the requirements to which the judge said no."""
        return self.errors + (len(self.verdict.misses) if self.verdict else 0)

    @property
    def score(self) -> float:
        return self.verdict.score if self.verdict else 0.0


class TaskRecord(Record):
    kind: str
    status: str
    seconds: float
    message: str


class Outcome(Record):
    stop_reason: str
    iteration: Iteration
    terms: str  # a digest of the plan and the rubric that it was reached under
    outdated: bool = False  # the user has changed the asset since


class Narrowing(Record):
    """A limit that the engine narrowed. It stands for as long as the joint has that limit."""

    before: Joint
    after: Joint
    share: float | None  # of a driver's travel
    requested: bool = False  # with --fit-limits


class FamilyCheck(Record):
    version: str  # of the family as the check left it
    notes: list[str]


class Revision(Record):
    """The asset as it was before an edit."""

    snapshot: Snapshot
    changes: list[str]
    outcome: Outcome | None
    locked: list[Name]


class State(Record):
    version: Literal[2] = 2
    prompt: str = ""
    size: str = ""
    style: str = ""
    triangles: int | None = None
    changes: list[str] = []
    references: list[str] = []
    given_images: str = ""  # a digest of the files that they were made from
    review: bool = False
    replay: bool = False
    seconds: float = 0.0

    files: Snapshot = {}  # the sources, as the engine last saw or changed them
    unwritten: dict[SourceName, Blob | None] = {}  # those still to be written to src/, with what they held before
    artifacts: dict[str, str] = {}  # by action, the version of the sources that its files show
    parts: dict[Name, PartRecord] = {}

    phase: Phase = "working"
    round: int = 0
    stopped_for: str | None = None
    fix_rounds: int = 0
    orders: Orders = Field(default_factory=Orders)
    iterations: list[Iteration] = []
    parked: Snapshot | None = None
    verdicts: dict[str, Verdict] = {}
    outcome: Outcome | None = None
    narrowings: list[Narrowing] = []
    family: FamilyCheck | None = None
    revisions: list[Revision] = []
    tasks: dict[str, TaskRecord] = {}

    def part(self, name: str) -> PartRecord:
        return self.parts.get(name) or self.parts.setdefault(name, PartRecord())

    @property
    def locked_parts(self) -> list[str]:
        return [name for name, record in list(self.parts.items()) if record.locked]

    @property
    def request(self) -> str:
        wishes = {"Size": self.size, "Style": self.style, "Triangle budget of the whole asset": self.triangles}
        lines = [f"{name}: {wish}" for name, wish in wishes.items() if wish]
        return "\n".join([self.prompt, *lines, *(f"Then changed: {change}" for change in self.changes)])

    def _move(self, source: Phase, target: Phase) -> None:
        if self.phase != source:
            raise RuntimeError(f"the run can't go from {self.phase} to {target}")
        self.phase = target

    def next_round(self, orders: Orders, phase: Phase = "working") -> None:
        self.round, self.orders, self.phase = self.round + 1, orders, phase

    def restart(self, fix_rounds: int = 0) -> None:
        """Begin a new series of rounds, which forgets the iterations so far."""
        self.next_round(Orders())
        self.fix_rounds, self.iterations, self.outcome, self.parked = fix_rounds, [], None, None

    def begin_edit(self, change: str, review_design: bool) -> None:
        before = {"snapshot": dict(self.files), "changes": self.changes, "outcome": self.outcome}
        self.revisions.append(Revision.model_validate(before | {"locked": self.locked_parts}))
        self.restart()
        self.changes, self.orders = [*self.changes, change], Orders(design=self.files[DESIGN], edit=change)
        self.phase = "designing" if review_design else "working"

    def undo_edit(self) -> Snapshot:
        """Returns the sources to go back to."""
        revision = self.revisions.pop()
        self.restart()
        self.changes, self.outcome = revision.changes, revision.outcome
        for name, record in self.parts.items():
            record.locked, record.rejection = name in revision.locked, None
        self.phase = "finished" if self.outcome else "working"
        return revision.snapshot

    def end_round(self) -> None:
        self.phase = "awaiting_approval" if self.phase == "designing" else "deciding"

    def approve_design(self, note: str | None = None) -> None:
        """With a note, it goes back to the design agent instead."""
        if self.phase != "awaiting_approval":
            raise InputError("No design awaits your approval.")
        self.phase = "working"
        if note is not None:
            self.changes = [*self.changes, note]
            self.next_round(Orders(design=self.files[DESIGN], edit=note), "designing")

    def order_fixes(self, iteration: Iteration, orders: Orders, judged_parts: list[str]) -> None:
        self._move("deciding", "working")
        self.next_round(orders)
        self.iterations.append(iteration)
        self.fix_rounds += 1
        for name in judged_parts:
            self.part(name).judge_fixes += 1

    def conclude(self, iteration: Iteration, outcome: Outcome) -> None:
        self._move("deciding", "narrowing")
        self.iterations.append(iteration)
        self.outcome = outcome

    def finish(self) -> None:
        self._move("narrowing", "finished")

    def park(self) -> None:
        self._move("working", "parked")
        self.parked = dict(self.files)

    def unpark(self) -> Snapshot:
        self._move("parked", "working")
        parked, self.parked = self.parked or {}, None
        return parked

    def user_changed(self, outcome_stands: bool = False) -> None:
        for iteration in self.iterations:
            iteration.superseded = True
        if self.outcome and not outcome_stands:
            self.outcome.outdated = True


def version_of(files: dict[str, str]) -> str:
    return digest({name: blob for name, blob in files.items() if name != PROVENANCE})


def same_shapes(first: Snapshot, second: Snapshot) -> bool:
    """In the files that a verdict speaks of: all but the joints."""
    return all(first.get(name) == second.get(name) for name in {*first, *second} - {JOINTS, PROVENANCE})


def _from_version_1(old: dict[str, Any]) -> dict[str, Any]:
    epoch, expected, restoring = old.pop("epoch", 0), old.pop("expected", {}), old.pop("restoring", None)
    files = {name: blobs[-1] for name, blobs in expected.items() if blobs[-1]} if restoring is None else restoring
    held = {name: expected.get(name, [None])[0] for name in {*expected, *files}}
    phase = "deciding" if old.pop("round_ran", False) else "working"
    for holder in [*old.get("revisions", ()), old]:
        if outcome := holder.get("outcome"):
            judged, changed = outcome["iteration"]["snapshot"], outcome["iteration"].pop("epoch") != epoch
            outcome["outdated"] = changed if holder is old else not same_shapes(judged, holder["snapshot"])
            settled = outcome.pop("limits_settled", False)
            phase = phase if holder is not old else "finished" if settled else "narrowing"
    for iteration in old.get("iterations", ()):
        iteration["superseded"] = iteration.pop("epoch") != epoch
    if phase == "finished" and not (old["outcome"]["outdated"] or old.get("stopped_for")):
        old["artifacts"] = dict.fromkeys(("glb", "urdf", "mjcf", "usd", "blend", "views", "motion"), version_of(files))
    unwritten = {name: blob for name, blob in held.items() if blob != files.get(name)}
    phase = "parked" if old.get("parked") else phase
    return old | {"version": 2, "files": files, "unwritten": unwritten, "phase": phase}


class StateFile:
    """Without `writable`, changes last only as long as the process."""

    def __init__(self, workspace: Workspace, writable: bool = True) -> None:
        self._path = path = workspace.path("state.json")
        self.writable = writable
        self.lock = threading.RLock()
        self.on_commit: Callable[[], None] = lambda: None
        self.saved = ""
        self.inbox_read_at = 0.0  # the state has each decision sent before this time
        self._in_transaction = False
        data = parse_json(read_bytes(path, MAX_STATE_BYTES), str(path)) if path.exists() else {}
        try:
            data = _from_version_1(data) if data.get("version", 1) == 1 else data
        except (LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{path}: damaged ({error!r})") from None
        self.state = validate(data, State, str(path))

    @contextmanager
    def changing(self) -> Iterator[State]:
        """All or nothing, the sources included. A nested block is part of the outer one.

        A rollback replaces the records inside the state, so look them up anew in each block.
        """
        with self.lock:
            if self._in_transaction:
                yield self.state
                return
            before, self._in_transaction = self.state.model_dump_json(), True
            try:
                yield self.state
                self.save()
            except BaseException:
                vars(self.state).update(vars(State.model_validate_json(before)))
                raise
            finally:
                self._in_transaction = False
            self.on_commit()

    def save(self) -> None:
        if self.writable and (text := self.state.model_dump_json(indent=1)) != self.saved:
            write_file(self._path, text)
            self.saved = text
