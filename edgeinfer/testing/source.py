"""What every source promises."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event
from typing import Any, ClassVar

import numpy as np
import pytest

from edgeinfer.api import Capture, Source

_STOP_SECONDS = 30


class SourceContract:
    """Set `plugin`, and override the fixture `options` with the keys of a source that gives pictures."""

    plugin: ClassVar[type[Source]]

    @pytest.fixture
    def options(self) -> Mapping[str, Any]:
        return {}

    @pytest.fixture
    def source(self, options: Mapping[str, Any]) -> Source:
        return self.plugin(self.plugin.Options(**options))

    def test_it_gives_rgb_pictures_and_can_be_opened_again(self, source: Source) -> None:
        for _ in range(2):
            with closing(source.captures(Event())) as captures:
                picture = next(each for each in captures if isinstance(each, Capture)).picture
            # Read only now, as a worker may do long after the source has moved on.
            assert picture.rgb().dtype == np.uint8
            assert picture.rgb().shape == (*picture.size[::-1], 3)

    def test_it_hands_control_back_when_it_is_told_to_stop(self, source: Source) -> None:
        stop, pool = Event(), ThreadPoolExecutor(1)
        with closing(source.captures(stop)) as captures:
            next(captures)
            stop.set()
            assert pool.submit(next, captures, None).exception(_STOP_SECONDS) is None
