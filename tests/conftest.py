import pytest
from click.testing import CliRunner

from lacunar.cli import main


@pytest.fixture
def cli():
    """Run a command in this process. A traceback fails the test."""

    def run(*arguments):
        return CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)

    return run
