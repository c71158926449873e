import pytest

pytest.register_assert_rewrite("tests.reliability.invariants")


def pytest_terminal_summary(terminalreporter):
    """The tests that count their queries say so with `record_property`."""
    reports = terminalreporter.stats.get("passed", [])
    if count := sum(n for r in reports for name, n in r.user_properties if name == "queries"):
        terminalreporter.write_line(f"{count:,} queries agreed with their oracles")
