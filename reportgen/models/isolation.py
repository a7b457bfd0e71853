"""Process-wide settings for calls into the learning libraries: native thread limits and warning capture."""

import logging
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

lazy from threadpoolctl import ThreadpoolController

logger = logging.getLogger(__name__)


class _SharedExitStack:
    """Holds process-wide contexts open until the last thread that uses them has left."""

    def __init__(self) -> None:
        self._lock, self._stack = threading.Lock(), ExitStack()
        self._user_count = 0

    @contextmanager
    def acquire_stack(self) -> Iterator[None]:
        try:
            with self._lock:
                self._user_count += 1
                self._enter_contexts(is_first_user=self._user_count == 1)
            yield
        finally:
            with self._lock:
                self._user_count -= 1
                if not self._user_count:
                    self._stack.close()

    def _enter_contexts(self, *, is_first_user: bool) -> None:
        raise NotImplementedError


class _WarningCapture(_SharedExitStack):
    def _enter_contexts(self, *, is_first_user: bool) -> None:
        if is_first_user:
            self._stack.enter_context(warnings.catch_warnings(action="default"))
            warnings.showwarning = _log_warning


class _BlasLimit(_SharedExitStack):
    _controller: object = None

    def _enter_contexts(self, *, is_first_user: bool) -> None:
        controller = _get_controller(len(sys.modules))
        if is_first_user or controller is not self._controller:
            self._controller = controller
            self._stack.enter_context(controller.select(user_api="blas").limit(limits=1))


_WARNING_CAPTURE, _BLAS_LIMIT = _WarningCapture(), _BlasLimit()


def _log_warning(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
    logger.info("%s: %s", category.__name__, " ".join(str(message).split()))


@lru_cache(maxsize=1)
def _get_controller(module_count: int) -> ThreadpoolController:
    """Scan the loaded native libraries. The scan takes milliseconds, so it repeats only after an import."""
    return ThreadpoolController()


@contextmanager
def log_warnings() -> Iterator[None]:
    """Send Python warnings to this module's logger at level INFO. Thread-safe and reentrant."""
    with _WARNING_CAPTURE.acquire_stack():
        yield


@contextmanager
def limit_native_threads() -> Iterator[None]:
    """Limit BLAS and OpenMP to one thread, so that sums and ties do not depend on the core count.

    Covers the libraries imported so far. The BLAS limit is process-wide and the OpenMP limit is per thread.
    LightGBM overrides it with its own thread count.
    """
    openmp = _get_controller(len(sys.modules)).select(user_api="openmp")
    with _BLAS_LIMIT.acquire_stack(), openmp.limit(limits=1):
        yield
