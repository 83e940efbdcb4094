import pytest

from support import hardware


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    """Where earlier airflow settings are saved. No test sees the user's, nor their BMC login."""
    monkeypatch.setattr("platformdirs.user_state_path", lambda name: tmp_path / "state" / name)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("BENCHTRAIL_BMC_USER", raising=False)
    monkeypatch.delenv("BENCHTRAIL_BMC_PASSWORD", raising=False)
    return tmp_path / "state" / "benchtrail"


@pytest.fixture(scope="session")
def nvml_library(tmp_path_factory):
    return hardware.compile_nvml(tmp_path_factory.mktemp("driver"))


@pytest.fixture
def nvml(nvml_library, tmp_path, monkeypatch):
    return hardware.Nvml(nvml_library, tmp_path / "nvml", monkeypatch)
