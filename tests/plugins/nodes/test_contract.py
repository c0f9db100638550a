"""Each built-in node passes the public suite."""

from dataclasses import replace
from types import MappingProxyType

import numpy as np
import pytest

from edgeinfer.api import Text, Tracking
from edgeinfer.testing import NodeContract
from edgeinfer_plugins.nodes import Blur, Filter, Line, Motion, Read, Rule, Speed, State, Track, Zone
from tests.support.walks import detections, person


class TestFilter(NodeContract):
    plugin = Filter


class TestMotion(NodeContract):
    plugin = Motion


class TestTrack(NodeContract):
    plugin = Track


class TestRead(NodeContract):
    plugin = Read

    @pytest.fixture
    def inputs(self):
        car = replace(detections([person(100)]), track_ids=np.array([1]), tracking=Tracking(frozenset([1]), False))
        return [car.attach({"reader": (Text("AB123", 0.9),)})] * 20


class TestState(NodeContract):
    plugin = State


class TestLine(NodeContract):
    plugin, options = Line, MappingProxyType({"points": [[0.5, 0], [0.5, 1]]})


class TestZone(NodeContract):
    plugin, options = Zone, MappingProxyType({"points": [[0.3, 0], [0.6, 0], [0.6, 1], [0.3, 1]]})


class TestBlur(NodeContract):
    plugin = Blur


class TestRule(NodeContract):
    plugin, options = Rule, MappingProxyType({"at_least": 1, "for": 0.3})


class TestRuleForEach(NodeContract):
    plugin, options = Rule, MappingProxyType({"each": True})


class TestSpeed(NodeContract):
    plugin, options = Speed, MappingProxyType({"points": [[0, 0], [1, 0], [1, 1], [0, 1]], "metres": [10, 10]})
