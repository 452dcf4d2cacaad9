"""What every test run shares: a cache of its own, and property tests that are the same each time."""

import os
import shutil
import tempfile

from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    """Workers and subprocesses inherit the variable, so the library is compiled once in a run."""
    if not os.environ.get("FOMAJ_CACHE"):
        folder = os.environ["FOMAJ_CACHE"] = tempfile.mkdtemp(prefix="fomaj-cache-")
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
        config.add_cleanup(lambda: os.environ.pop("FOMAJ_CACHE", None))
