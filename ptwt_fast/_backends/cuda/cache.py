"""Compiled kernels on disk. The cache only saves time: no fault of it reaches the caller."""

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path

from .nvrtc import Binary

_DIGEST_BYTES = hashlib.sha256().digest_size


def cache_directory() -> Path:
    chosen = os.environ.get("PTWT_FAST_CACHE_DIR")
    if chosen:
        return Path(chosen)
    # Unlike Path.home(), expanduser does not raise for a user without a home.
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "ptwt_fast"


def _checksum(key: str, payload: bytes) -> bytes:
    # It covers the key, so that one kernel's entry under another's name counts as damaged too.
    return hashlib.sha256(key.encode() + payload).digest()


def read_entry(key: str) -> Binary | None:
    """The stored kernel, or None if there is none or it is damaged."""
    try:
        content = (cache_directory() / key).read_bytes()
    except OSError:
        return None
    checksum, payload = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
    if checksum != _checksum(key, payload):
        return None
    symbol, _, image = payload.partition(b"\n")
    return Binary(image, symbol.decode())


def write_entry(key: str, binary: Binary) -> None:
    """Stores the kernel whole or not at all, whatever other processes are doing."""
    payload = binary.symbol.encode() + b"\n" + binary.image
    directory = cache_directory()
    with contextlib.suppress(OSError):
        # Entries are code that will be run, so other users may not write them.
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, partial = tempfile.mkstemp(dir=directory, suffix=".partial")
        try:
            with open(descriptor, "wb") as file:
                file.write(_checksum(key, payload) + payload)
            os.replace(partial, directory / key)
        finally:
            Path(partial).unlink(missing_ok=True)
