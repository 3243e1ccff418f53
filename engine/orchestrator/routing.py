"""After a round that did not pass: who is asked to fix what."""

from collections import defaultdict
from dataclasses import dataclass, field

from ..asset.finding import Finding
from ..critic.rubric import ARTICULATION, PLACEMENT, Verdict
from ..skills.prompts import prompt, sections
from .agents.judges import part_verdict
from .descriptions import bullets, describe_finding, describe_scores
from .run import Run
from .state import DESIGN, Iteration, Orders

MAX_NEIGHBOUR_SCRIPTS = 3


@dataclass
class _Faults:
    findings: list[Finding] = field(default_factory=list)
    fixes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Routing:
    orders: Orders
    # Errors and complaints that only these locked parts or joints could answer.
    locked: list[str]
    judged: list[str]


def _signature(finding: Finding) -> tuple[str, tuple[str, ...], str | None]:
    return finding.code, tuple(sorted(finding.parts)), finding.joint


def _candidates(finding: Finding) -> list[str]:
    if finding.code in ("part_error", "bbox"):
        return list(finding.mend or finding.parts)
    first = {"part": list(finding.mend), "build": [PLACEMENT], "joints": [ARTICULATION]}[finding.agent]
    return list(dict.fromkeys([*first[:1], PLACEMENT, *finding.mend]))


def route(run: Run, iteration: Iteration, passed: bool) -> Routing:
    state = run.state
    parts, locked_parts = run.sources.part_names(), set(state.locked_parts)
    locked_joints = run.sources.joints().locked_names
    by_target: dict[str, _Faults] = defaultdict(_Faults)
    in_the_way: list[str] = []
    # No part agent shapes a piece of the person's model: the design says how it is grouped and hollowed.
    instead = dict.fromkeys(run.sources.original_parts() - locked_parts, PLACEMENT)

    for finding in (finding for finding in iteration.findings if finding.is_error):
        closed = locked_parts | ({ARTICULATION} if finding.joint in locked_joints else set())
        if finding.agent == "part" and finding.mend and locked_parts.issuperset(finding.mend):
            closed.add(PLACEMENT)
        if finding.agent == "joints" and finding.joint in locked_joints:
            closed.add(PLACEMENT)
        if not (candidates := [instead.get(one, one) for one in _candidates(finding) if one not in closed]):
            in_the_way += finding.mend or [finding.joint or finding.parts[0]]
            continue
        # A finding that outlasted one agent goes to the next.
        earlier = [
            other for past in state.iterations if past.fix_rounds < iteration.fix_rounds for other in past.findings
        ]
        repeats = sum(_signature(other) == _signature(finding) for other in earlier)
        by_target[candidates[repeats % len(candidates)]].findings.append(finding)

    for fix in iteration.verdict.fixes if iteration.verdict and not passed else ():
        if fix.target not in locked_parts:
            by_target[instead.get(fix.target, fix.target)].fixes.append(fix.instruction)
        elif iteration.verdict and not iteration.verdict.passed:
            in_the_way.append(fix.target)
    if iteration.verdict and not iteration.verdict.passed and not iteration.verdict.fixes:
        by_target[PLACEMENT].fixes.append("Fix what the lowest scores fault.")

    orders = Orders(design=iteration.snapshot[DESIGN])
    layout, articulation = by_target.pop(PLACEMENT, None), by_target.pop(ARTICULATION, _Faults())
    # In a family, only an expression in the design fixes a joint at every setting.
    if run.sources.family().parameters and (articulation.findings or articulation.fixes):
        layout = layout or _Faults()
    if layout:
        # The build agent can change joints too, which saves a call and keeps the two changes in step.
        both = _Faults(layout.findings + articulation.findings, layout.fixes + articulation.fixes)
        orders.build = _report(both, iteration.verdict)
    elif articulation.findings or articulation.fixes:
        orders.joints = _report(articulation, iteration.verdict)

    judged = []
    for name in (name for name in parts if name not in locked_parts):
        verdict = part_verdict(run, name)
        # Once the asset as a whole has passed, a part's own judge gets one more try and no more.
        failed = verdict if verdict and not verdict.passed and not (passed and state.part(name).judge_fixes) else None
        judged += [name] if failed else []
        if order := _part_order(run, name, by_target.get(name), failed, iteration.verdict):
            orders.parts[name] = order
            wishes = [fix.instruction for fix in failed.fixes] if failed else []
            if orders.build and (wishes := wishes + by_target[name].fixes):
                orders.if_redesigned[name] = prompt("fix_wishes", wishes=bullets(wishes))
    return Routing(orders, sorted(set(in_the_way)), judged)


def _report(faults: _Faults, verdict: Verdict | None) -> str:
    return sections(
        f"Measured:\n{bullets(map(describe_finding, faults.findings))}" if faults.findings else "",
        f"The critic's scores for the whole asset:\n{describe_scores(verdict)}" if verdict else "",
        f"The critic asks you to:\n{bullets(faults.fixes)}" if faults.fixes else "",
    )


def _part_order(run: Run, name: str, faults: _Faults | None, failed: Verdict | None, whole: Verdict | None) -> str:
    if faults and (raised := [finding for finding in faults.findings if finding.code == "part_error"]):
        return prompt("fix_raised", traceback=raised[0].message)
    texts = []
    if failed:
        fixes = bullets(fix.instruction for fix in failed.fixes)
        texts.append(prompt("fix_judged", scores=describe_scores(failed), keep=failed.keep, fixes=fixes))
    if faults:
        texts.append(prompt("fix_assembly", report=_report(faults, whole)))
        instances = run.sources.blueprint().instances
        involved = [instances[other].part.name for f in faults.findings for other in f.parts if other in instances]
        for other in [part for part in dict.fromkeys(involved) if part != name][:MAX_NEIGHBOUR_SCRIPTS]:
            if script := run.sources.script(other):
                texts.append(f"For reference, the script of {other}:\n```python\n{script.strip()}\n```")
    return sections(*texts)
