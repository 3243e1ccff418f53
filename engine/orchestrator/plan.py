"""The plan: a DAG of agent, tool and subgraph tasks."""

from collections import Counter
from collections.abc import Container
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..asset.design import Name, Text
from ..substrate.documents import Document

Kind = Literal["agent", "tool", "subgraph"]
TaskId = Annotated[str, Field(pattern=r"^[A-Za-z0-9_]{1,90}$")]


class Task(Document):
    id: TaskId
    kind: Kind
    action: str
    needs: tuple[TaskId, ...] = ()
    part: Name | None = None
    goal: Text = ""  # added to an agent's prompt; a subgraph hands it to its part agents
    steps: tuple[str, ...] = ()  # what a subgraph does for each part


class Plan(Document):
    version: Literal[1] = 1
    tasks: tuple[Task, ...] = Field(min_length=1, max_length=10_000)
    expanded_from: str | None = None  # digest of plan.json
    expanded_for: tuple[str, ...] = ()  # the design's parts

    @model_validator(mode="after")
    def _is_a_dag(self) -> Self:
        ids = {task.id for task in self.tasks}
        repeated, count = Counter(task.id.lower() for task in self.tasks).most_common(1)[0]
        if count > 1:
            raise ValueError(f"tasks: the id {repeated} is used twice")
        for task in self.tasks:
            if unknown := [need for need in task.needs if need not in ids]:
                raise ValueError(f"tasks[{task.id}].needs: no task has the id {', '.join(unknown)}")
        try:
            self.sorter().prepare()
        except CycleError as error:
            raise ValueError(f"tasks: a cycle: {' -> '.join(error.args[1])}") from None
        return self

    def sorter(self) -> "TopologicalSorter[str]":
        return TopologicalSorter({task.id: task.needs for task in self.tasks})

    def only(self, actions: Container[str]) -> "Plan":
        """The tasks with these actions, still in the order that the others imposed."""
        reaches: dict[str, tuple[str, ...]] = {}
        by_id, kept = {task.id: task for task in self.tasks}, []
        for task in map(by_id.__getitem__, self.sorter().static_order()):
            needs = tuple(dict.fromkeys(name for need in task.needs for name in reaches[need]))
            reaches[task.id] = (task.id,) if task.action in actions else needs
            if task.action in actions:
                kept.append(task.model_copy(update={"needs": needs}))
        return self.model_copy(update={"tasks": tuple(kept)})
