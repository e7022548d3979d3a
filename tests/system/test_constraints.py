from importlib.metadata import distributions

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tests.support.processes import CHECKOUT


def test_every_pinned_package_installs_on_the_oldest_supported_python():
    """Debian 12 has 3.11.2, and some releases ask for a later patch."""
    lines = (CHECKOUT / "constraints.txt").read_text().split()
    pinned = {canonicalize_name(Requirement(line).name) for line in lines}
    needs = {
        each.name: SpecifierSet(each.metadata.get("Requires-Python") or "")
        for each in distributions()
        if canonicalize_name(each.name) in pinned
    }
    assert "langgraph" in needs
    assert {name: str(need) for name, need in needs.items() if "3.11.0" not in need} == {}
