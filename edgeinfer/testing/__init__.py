"""The tests that every plugin should pass, the built-in ones included. Subclass a suite as `Test...` for pytest."""

from edgeinfer.extras import require_extra

require_extra("contracts")

import pytest  # noqa: E402

_SUITES = ("backend", "decoder", "format", "node", "sink", "source")
pytest.register_assert_rewrite(*(f"{__name__}.{suite}" for suite in _SUITES))

from edgeinfer.testing.backend import BackendContract, means_model  # noqa: E402
from edgeinfer.testing.decoder import DecoderContract  # noqa: E402
from edgeinfer.testing.format import FormatContract  # noqa: E402
from edgeinfer.testing.node import NodeContract  # noqa: E402
from edgeinfer.testing.sink import ObserverContract, SinkContract  # noqa: E402
from edgeinfer.testing.source import SourceContract  # noqa: E402

__all__ = [
    "BackendContract",
    "DecoderContract",
    "FormatContract",
    "NodeContract",
    "ObserverContract",
    "SinkContract",
    "SourceContract",
    "means_model",
]
