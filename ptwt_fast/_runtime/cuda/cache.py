"""Compiled kernels on disk. The cache only saves time: no fault of it reaches the caller."""

import contextlib
import hashlib
import os
import tempfile
import time
from pathlib import Path

from .. import system
from .nvrtc import Binary

_DIGEST_BYTES = hashlib.sha256().digest_size
# No writer takes this long, so an older partial file was left by a process that was killed.
_ABANDONED_SECONDS = 3600
# The directory may be one that holds other files too.
_PARTIAL = ".ptwt_fast-partial"


def cache_directory() -> Path | None:
    """None for a user without a home: a shared directory would let others plant code."""
    chosen = os.environ.get("PTWT_FAST_CACHE_DIR")
    if chosen:
        return Path(chosen)
    parent = system.user_cache_directory()
    return None if parent is None else parent / "ptwt_fast"


def _checksum(key: str, payload: bytes) -> bytes:
    # It covers the key, so that one kernel's entry under another's name counts as damaged too.
    return hashlib.sha256(key.encode() + payload).digest()


def read_entry(key: str) -> Binary | None:
    """The stored kernel, or None if there is none or it is damaged."""
    directory = cache_directory()
    if directory is None:
        return None
    try:
        content = (directory / key).read_bytes()
    except OSError:
        return None
    checksum, payload = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
    if checksum != _checksum(key, payload):
        return None
    symbol, _, image = payload.partition(b"\n")
    return Binary(image, symbol.decode())


def _remove_abandoned(directory: Path) -> None:
    for path in directory.glob(f"*{_PARTIAL}"):
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                path.unlink()


def write_entry(key: str, binary: Binary) -> None:
    """Stores the kernel whole or not at all, whatever other processes are doing."""
    payload = binary.symbol.encode() + b"\n" + binary.image
    directory = cache_directory()
    if directory is None:
        return
    with contextlib.suppress(OSError):
        # Entries are code that will be run, so other users may not write them.
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        _remove_abandoned(directory)
        descriptor, partial = tempfile.mkstemp(_PARTIAL, dir=directory)
        try:
            with open(descriptor, "wb") as file:
                file.write(_checksum(key, payload) + payload)
            os.replace(partial, directory / key)
        finally:
            Path(partial).unlink(missing_ok=True)
