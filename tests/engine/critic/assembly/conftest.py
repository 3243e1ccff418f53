from dataclasses import replace

import pytest
from opentopos.engine.critic.assembly.assembly_checks import check_assembly
from opentopos.engine.motion.fitted_limits import fit_limits
from opentopos.engine.substrate.workspace import Workspace


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    """Also proves, for every collision that any test finds, that fitting the limits ends it."""
    workspace = Workspace(tmp_path_factory.mktemp("checks"))

    def run(assembly):
        findings = check_assembly(workspace, assembly)
        if any(finding.is_error and finding.free_range for finding in findings):
            fitted = replace(assembly, joints=fit_limits(assembly, findings)[0])
            assert not [left for left in check_assembly(workspace, fitted) if left.is_error and left.free_range]
        return findings

    return run
