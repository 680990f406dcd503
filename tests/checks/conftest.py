import json
from typing import NamedTuple

import pytest

from warpmill.cli.main import main


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


@pytest.fixture
def warpmill(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(words):
        status = main(words.split() if isinstance(words, str) else words)
        return Run(status, *capsys.readouterr())

    return run
