"""`edgeinfer.load`"""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast, overload

from edgeinfer.api import EdgeInferError, Frame, InputError, ModelError, Result, Source
from edgeinfer.models.engine_choice.choose import Workload, goal_for, has_other_split, load_for
from edgeinfer.models.inference.engines import Budget
from edgeinfer.models.inference.model import Model
from edgeinfer.models.load import check_options
from edgeinfer.registry import Registry
from edgeinfer.vision.pictures import AnyImage, as_picture

if TYPE_CHECKING:
    from edgeinfer.library.feed import Feed

R = TypeVar("R", bound=Result)
Input = str | os.PathLike[str]


class LoadedModel(Model, Generic[R]):
    """Threads may share it. `predict`, `stream`, `kind`, `labels`, `summary` and `close` are public."""

    def __init__(self, reference: str, options: Mapping[str, Any], gives: type[R] | None, *, measure: bool) -> None:
        self._registry, checked = Registry(), check_options(options)
        workload = Workload("latency", workers=1, worth_measuring=lambda: measure)
        opened, self._budget = load_for(workload, reference, checked, self._registry)
        vars(self).update(vars(opened))  # This object takes over the opened model's state.
        self._reference = str(Path(reference).absolute()) if os.path.lexists(reference) else reference
        self._for_files: tuple[Model, Budget] | None = None
        self._loading, self._stored_as = threading.Lock(), self._version_on_disk()
        self._feeds: weakref.WeakSet[Feed] = weakref.WeakSet()
        if gives and not issubclass(self.result_type, gives):
            self.close()
            raise ModelError(f"{reference} gives {self.kind}, and not {gives.kind}; use another model")

    @overload
    def predict(self, image: list[Any] | tuple[Any, ...], *, bgr: bool = False) -> list[R]: ...
    @overload
    def predict(self, image: AnyImage, *, bgr: bool = False) -> R: ...
    def predict(self, image: AnyImage | list[Any] | tuple[Any, ...], *, bgr: bool = False) -> R | list[R]:
        """Run on a picture file, its bytes, a Pillow image or an array, or on each of a list.

        An array is uint8 or uint16, and grey or [height, width, 3]: RGB, or with `bgr` as OpenCV has it.
        Raises `InputError` for an unreadable picture.
        """
        if isinstance(image, list | tuple):
            return [self._predict_one(each, bgr) for each in image]
        return self._predict_one(image, bgr)

    def stream(
        self,
        source: Input | Sequence[Input],
        *,
        track: bool = False,
        fps: float | None = None,
        on_error: Callable[[Frame, EdgeInferError], object] | None = None,
    ) -> Generator[tuple[Frame, R], None, None]:
        """Each frame of a video, a folder or a glob in order, or a camera's newest, with its result.

        Leaving the loop stops it. A source that fails raises `InputError`. So does a frame that fails, unless
        `on_error` is given. With `track`, boxes have their `track_id`.
        """
        from edgeinfer.library.streams import feed_of
        from edgeinfer.runtime.inputs import sources_for

        inputs = [os.fspath(each) for each in ([source] if isinstance(source, str | os.PathLike) else source)]
        sources = sources_for(inputs, self._registry)
        model, budget = self._suited_to(sources)
        with closing(feed := feed_of(model, budget, sources, self._registry, track=track, fps=fps)):
            self._feeds.add(feed)
            while record := feed.next():
                frame, error = record.outcome.frame, record.outcome.error
                if error is None:
                    yield frame, cast("R", [*record.outcome.results.values()][-1])
                elif on_error:
                    on_error(frame, error)
                else:
                    raise (
                        InputError(f"{frame.file or frame.source}: {error}") if isinstance(error, InputError) else error
                    )

    def close(self) -> None:
        """Release the engine, and end the model's streams."""
        for feed in list(self._feeds):
            feed.close()
        super().close()
        if self._for_files:
            self._for_files[0].close()

    def __enter__(self) -> LoadedModel[R]:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{self.file.path.name}: {self}>"

    def _predict_one(self, image: AnyImage, bgr: bool) -> R:
        with as_picture(image, bgr=bgr) as picture:
            return cast("R", self.predict_picture(picture))

    def _suited_to(self, sources: Mapping[str, Source]) -> tuple[Model, Budget]:
        """Files go fastest with a frame on each core, for which the engine is opened a second time."""
        if (
            goal_for(sources.values()) == "latency"
            or self._runner.is_closed
            or not has_other_split(self, self._options)
        ):
            return self, self._budget
        with self._loading:
            if self._for_files is None and self._stored_as == self._version_on_disk():
                with suppress(EdgeInferError):  # The model that is already open can serve, only more slowly.
                    self._for_files = load_for(Workload(), self._reference, self._options, self._registry)
            return self._for_files or (self, self._budget)

    def _version_on_disk(self) -> object:
        with suppress(OSError):
            return (now := Path(self._reference).stat()).st_ino, now.st_mtime_ns, self.file.path.stat().st_mtime_ns
        return None
