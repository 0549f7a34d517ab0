"""Work that runs on a thread of its own."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

_Result = TypeVar("_Result")


def on_new_thread(function: Callable[..., _Result], *arguments: Any) -> Future[_Result]:
    """Starts the call. An executor would refuse it once the program's main thread has ended."""
    result: Future[_Result] = Future()

    def call() -> None:
        try:
            result.set_result(function(*arguments))
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=call).start()
    return result
