"""A pytest plugin that gives each test run its own embedded Postgres.

It is loaded with `-p`, before Django reads its settings. The server starts with the first test
that needs a database, so the others do not wait for it.
"""

import os
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from reviewapp.launcher.postgres import Postgres

# Waits for its input to close, which also happens when the test run is killed.
CLEAN_UP = """
read -r _
pid_file="$1/postgres/postmaster.pid"
if [ -f "$pid_file" ]; then kill -QUIT "$(head -n 1 "$pid_file")"; sleep 1; fi
rm -rf "$1"
"""
CLEANUPS = pytest.StashKey[ExitStack]()


@contextmanager
def throwaway_home():
    """A data folder that is removed, and its server stopped, however this process ends."""
    home = Path(tempfile.mkdtemp(prefix="reviewapp-"))
    home.chmod(0o711)
    command = ["sh", "-c", CLEAN_UP, "sh", home]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        try:
            yield home
        finally:
            Postgres(home).stop()


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config):
    cleanups = early_config.stash[CLEANUPS] = ExitStack()
    early_config.add_cleanup(cleanups.close)
    # A developer's own settings must not steer the tests, least of all to a real database.
    for name in [name for name in os.environ if name.startswith("REVIEWAPP_")]:
        if not name.startswith("REVIEWAPP_TEST_"):
            del os.environ[name]
    os.environ["REVIEWAPP_HOME"] = str(cleanups.enter_context(throwaway_home()))
    os.environ["DATABASE_URL"] = "postgresql://reviewapp@127.0.0.1:0/reviewapp"  # the fixture fills in the port
    return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(fixturedef, request):
    if fixturedef.argname == "django_db_setup":
        request.getfixturevalue("postgres")
    return (yield)


@pytest.fixture(scope="session")
def postgres():
    """The test run's server, with Django pointed at it."""
    from django.db import connections

    server = Postgres(Path(os.environ["REVIEWAPP_HOME"]), durable=False)
    server.start()
    for alias in connections:
        connections[alias].settings_dict.update(PORT=server.port, PASSWORD=server.password)
    yield server
    server.stop()


@pytest.fixture(scope="session")
def database_url(postgres, django_db_setup):
    """The address of pytest-django's database, for a subprocess or a second connection."""
    from django.db import connection

    return postgres.url(connection.settings_dict["NAME"])
