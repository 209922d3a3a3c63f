from pathlib import Path

import pytest

# Those need other projects, and run only when they are named.
collect_ignore = ["peers"]


@pytest.fixture(scope="session")
def corpus():
    return Path(__file__).parents[2] / "tests/corpus/files"
