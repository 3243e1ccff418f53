"""What is wrong with a design only at other settings of its parameters, as far as its boxes show."""

from ...asset.assembly import Assembly
from ...asset.family import Family
from ...asset.parameters import setting_text
from ...asset.sampling import corners
from ...substrate.errors import InputError
from .design_checks import check_design

MAX_FAULTS = 5


def check_corners(family: Family) -> list[str]:
    """Each kind of fault once, at the first corner that shows it."""
    faults: dict[object, str] = {
        name: f"Nothing follows the parameter {name}: use it in a field or a brief, or remove it."
        for name in family.idle_parameters()
    }
    for values in corners(family):
        found: dict[object, str]
        try:
            findings = check_design(Assembly.of(family.design(values)))
            found = {(one.code, one.parts[:1]): one.message for one in findings if one.is_error}
        except InputError as error:
            found = {line.rpartition(":")[0]: line for line in str(error).splitlines()}
        if new := {kind: message for kind, message in found.items() if kind not in faults}:
            first = next(iter(new))
            faults |= new | {first: f"With {setting_text(values)}: {new[first]}"}
    return list(faults.values())[:MAX_FAULTS]
