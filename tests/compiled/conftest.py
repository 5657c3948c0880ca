import pytest


@pytest.fixture
def jit(monkeypatch):
    """Sets TENSORGLASS_JIT for the plans made after the call. It starts as "always"."""
    monkeypatch.setenv("TENSORGLASS_JIT", "always")
    return lambda mode: monkeypatch.setenv("TENSORGLASS_JIT", mode)
