"""What has been looked up, since many results rest on each stimulus and reply."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any


class Memory:
    def __init__(self) -> None:
        self._final: dict[Hashable, Any] = {}
        self._passing: dict[Hashable, Any] = {}
        self._is_still = False

    def recall(self, key: Hashable) -> Any:
        return self._final.get(key) or self._passing.get(key)

    def keep(self, key: Hashable, result: Any, is_final: bool) -> None:
        if is_final:
            self._final[key] = result
        elif self._is_still:
            self._passing[key] = result

    @contextmanager
    def holding_still(self) -> Iterator[None]:
        """For a look during which no answer comes, so that what still waits is kept too."""
        self._is_still = True
        try:
            yield
        finally:
            self._is_still, self._passing = False, {}
