"""Runs each cmocka program in unit/, which `make test` builds."""

import pytest

from support.programs import EMULATOR, PERFMILL, ROOT, Program


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/unit/test_*.c")))
def test_unit(name):
    result = Program(*EMULATOR, PERFMILL.parent / "tests" / name)(check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    if "[  SKIPPED ]" in result.stdout:
        pytest.skip("it cannot run in this build")
    assert "[       OK ]" in result.stdout
