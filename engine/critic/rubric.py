"""Rubrics, and the verdict that the engine computes from a judge's scores."""

from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from ..asset.design import Fraction, Name, Text
from ..substrate.documents import Document, validate
from ..substrate.errors import InputError

BUILT_IN_RUBRICS = Path(__file__).parents[2] / "rubrics"
PLACEMENT, ARTICULATION = "@placement", "@joints"


class Criterion(Document):
    name: Name
    weight: float = Field(gt=0, le=1e6)
    description: Text
    floor: Fraction | None = None


class Rubric(Document):
    version: Literal[1] = 1
    threshold: Fraction
    criteria: tuple[Criterion, ...] = Field(min_length=1, max_length=50)

    @model_validator(mode="after")
    def _names_are_unique(self) -> Self:
        name, count = Counter(criterion.name for criterion in self.criteria).most_common(1)[0]
        if count > 1:
            raise ValueError(f"criteria: {name} is given twice")
        return self


class Fix(Document):
    model_config = ConfigDict(extra="ignore")

    target: str
    instruction: Text


class CriterionScore(Document):
    name: str
    weight: float
    score: float
    floor: float | None
    feedback: str


class Answer(Document):
    """To a requirement that only a judge can see."""

    text: str
    met: bool
    evidence: str


class Verdict(Document):
    score: float
    passed: bool
    criteria: tuple[CriterionScore, ...]
    fixes: tuple[Fix, ...] = ()
    keep: str = ""
    requirements: tuple[Answer, ...] = ()

    @property
    def misses(self) -> list[Answer]:
        return [answer for answer in self.requirements if not answer.met]


class _Mark(Document):
    model_config = ConfigDict(extra="ignore")

    score: Annotated[float, Field(ge=0, le=1, strict=True)]
    feedback: Text


class _YesOrNo(Document):
    model_config = ConfigDict(extra="ignore")

    text: Text = ""
    evidence: Text = ""
    met: bool
    instruction: Text | None = None
    target: str | None = None


class _Reply(Document):
    # A total or a pass that the model volunteers is ignored.
    model_config = ConfigDict(extra="ignore")

    criteria: dict[str, _Mark]
    fixes: tuple[Fix, ...] = Field((), max_length=50)
    keep: Text = ""
    requirements: dict[str, _YesOrNo] = {}
    others: tuple[_YesOrNo, ...] = Field((), max_length=50)


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def verdict_schema(rubric: Rubric, targets: Collection[str], asked: Mapping[str, str] | None = None) -> dict[str, Any]:
    """The judge's reply, in the subset of JSON Schema that Anthropic, OpenAI and Google all enforce.

    `asked` has the requirements to answer, by key; a part's judge is asked none.
    """
    text = {"type": "string"}
    mark = _object(feedback=text, score={"type": "number", "description": "From 0 to 1"})
    # A service compiles each new schema, so all part judges share one. An item that ends in free text can make
    # Claude end the array early, so the target comes last.
    fix = _object(instruction=text, target={**text, "enum": list(targets)} if len(targets) > 1 else text)
    criteria = _object(**{criterion.name: mark for criterion in rubric.criteria})
    answers = {}
    if asked is not None:
        answer = {"evidence": text, "met": {"type": "boolean"}, **fix["properties"]}
        answers = {"requirements": _object(**dict.fromkeys(asked, _object(**answer)))} if asked else {}
        answers["others"] = {"type": "array", "items": _object(text=text, **answer)}
    return _object(**answers, criteria=criteria, keep=text, fixes={"type": "array", "items": fix})


def verdict_from(
    reply: Any, rubric: Rubric, targets: Collection[str], asked: Mapping[str, str] | None = None
) -> Verdict:
    parsed = validate(reply, _Reply, "the answer")
    if omitted := [criterion.name for criterion in rubric.criteria if criterion.name not in parsed.criteria]:
        raise InputError(f"the answer omits these criteria: {', '.join(omitted)}")
    if omitted := [key for key in asked or () if key not in parsed.requirements]:
        raise InputError(f"the answer omits these requirements: {', '.join(omitted)}")
    marks = [(text, parsed.requirements[key]) for key, text in (asked or {}).items()]
    marks += [(mark.text, mark) for mark in parsed.others if asked is not None]
    answers = tuple(Answer(text=text, met=mark.met, evidence=mark.evidence) for text, mark in marks)
    fixes = tuple(_fix_for(text, mark) for text, mark in marks if not mark.met) + parsed.fixes
    if len(targets) == 1:  # a part's judge may name the detail that it means
        fixes = tuple(Fix(target=target, instruction=fix.instruction) for fix in fixes for target in targets)
    if unknown := [fix.target for fix in fixes if fix.target not in targets]:
        raise InputError(f"fixes: unknown target {', '.join(unknown)}; each must be one of {', '.join(targets)}")
    total_weight = sum(criterion.weight for criterion in rubric.criteria)
    scores = tuple(
        CriterionScore(
            name=criterion.name,
            weight=round(criterion.weight / total_weight, 9),
            floor=criterion.floor,
            **parsed.criteria[criterion.name].model_dump(),
        )
        for criterion in rubric.criteria
    )
    score = round(sum(entry.weight * entry.score for entry in scores), 6)
    passed = score >= rubric.threshold and all(entry.score >= (entry.floor or 0) for entry in scores)
    passed = passed and all(answer.met for answer in answers)
    return Verdict(score=score, passed=passed, criteria=scores, fixes=fixes, keep=parsed.keep, requirements=answers)


def _fix_for(text: str, mark: _YesOrNo) -> Fix:
    words = (f'Not met: "{text}".', mark.evidence, mark.instruction)
    return Fix(target=mark.target or PLACEMENT, instruction=" ".join(filter(None, words)))
