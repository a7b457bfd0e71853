import logging
import threading
import warnings

import scipy.linalg  # noqa: F401 (loads a BLAS library)
from threadpoolctl import threadpool_info, threadpool_limits

from reportgen.models.isolation import limit_native_threads, log_warnings


def test_log_warnings_overlapping_threads_log_and_restore_filters(caplog):
    caplog.set_level(logging.INFO, "reportgen")
    original_filters, has_entered, may_continue = list(warnings.filters), threading.Event(), threading.Event()

    def emit_warning():
        with log_warnings():
            has_entered.set()
            may_continue.wait()
            warnings.warn("second thread", FutureWarning, stacklevel=1)

    with log_warnings():
        (thread := threading.Thread(target=emit_warning)).start()
        has_entered.wait()
    may_continue.set()
    thread.join()
    assert (caplog.messages, warnings.filters) == (["FutureWarning: second thread"], original_filters)


def test_limit_native_threads_limits_and_restores_thread_counts():
    def get_thread_counts():
        return [library["num_threads"] for library in threadpool_info()]

    with threadpool_limits(2):
        original_counts = get_thread_counts()
        with limit_native_threads():
            assert set(get_thread_counts()) == {1}
        assert get_thread_counts() == original_counts
