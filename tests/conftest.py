import pytest
from hypothesis import HealthCheck, settings

from tests.libraries import HOST_BACKENDS

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(params=HOST_BACKENDS)
def backend(request):
    """The name of each backend that runs on the host."""
    return request.param
