import warnings

import pytest

import lacunar


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes exactly, and give the path."""

    def save(content, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save


@pytest.fixture
def noted():
    """Read a file, and give its frame and all its notes as one text."""

    def read(path, **options):
        with warnings.catch_warnings(record=True, action="always") as caught:
            frame = lacunar.read(path, **options)
        return frame, "\n".join(str(each.message) for each in caught)

    return read
