"""The kernel cache only saves time: whatever happens to it, results are right."""

import os
import pwd
import resource
import signal
import stat
from pathlib import Path

import pytest

from ptwt_fast._runtime.cuda import compiler, sources
from ptwt_fast._runtime.cuda.cache import cache_directory, read_entry, write_entry
from ptwt_fast._runtime.cuda.gpu import torch_nvrtc
from ptwt_fast._runtime.cuda.nvrtc import Binary

from .machines import check_kernels, compilations, connect
from .processes import CONTEXT, FreshProcess, in_fresh_process


def start_anew(machine):
    """What a new process would have to compile."""
    return check_kernels(connect(machine))


def contents(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def flip_a_bit(content, position):
    return content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :]


def test_a_damaged_entry_is_rebuilt(machine, cache):
    kernels = start_anew(machine)
    intact = contents(cache)
    assert len(intact) == len(kernels) >= 2
    (name, content), (_, other) = list(intact.items())[:2]
    for damaged in [
        b"",
        content[:20],
        content[:-1],
        content + b"\0",
        flip_a_bit(content, 0),
        flip_a_bit(content, 40),
        flip_a_bit(content, len(content) // 2),
        other,
    ]:
        (cache / name).write_bytes(damaged)
        assert len(start_anew(machine)) == 1
        assert start_anew(machine) == []
    assert contents(cache).keys() == intact.keys()


def test_a_directory_in_the_place_of_an_entry(machine, cache):
    start_anew(machine)
    names = set(contents(cache))
    (cache / min(names)).unlink()
    (cache / min(names)).mkdir()
    assert len(start_anew(machine)) == 1
    assert set(os.listdir(cache)) == names


def test_a_directory_that_cannot_be_made(machine, cache):
    cache.write_text("a file")
    assert start_anew(machine)
    assert cache.read_text() == "a file"


def with_a_read_only_directory(machine, cache):
    """Returns how many kernels are compiled when one is missing, and when they are tried again."""
    start_anew(machine)
    min(cache.iterdir()).unlink()
    # A relative path spares another user the search of the directories above.
    os.chdir(cache)
    os.environ["PTWT_FAST_CACHE_DIR"] = "."
    for path in [*cache.iterdir(), cache]:
        path.chmod(0o555)

    def write_as_nobody(*entry):
        # Permissions do not bind root, so the writing is done as another user.
        user = os.geteuid()
        os.seteuid(user or pwd.getpwnam("nobody").pw_uid)
        try:
            assert not os.access(".", os.W_OK, effective_ids=True)
            write_entry(*entry)
        finally:
            os.seteuid(user)

    compiler.write_entry = write_as_nobody
    return len(start_anew(machine)), len(start_anew(machine))


def test_a_read_only_directory_is_still_read(machine, cache):
    assert in_fresh_process(with_a_read_only_directory, machine, cache) == (1, 1)


def with_room_for_1000_bytes(machine, on_overflow):
    """The system stops each entry at 1000 bytes, with an error or by killing the process."""

    def write_within_limit(*entry):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            write_entry(*entry)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGXFSZ, on_overflow)
    compiler.write_entry = write_within_limit
    return start_anew(machine)


def test_a_full_directory(machine, cache):
    assert in_fresh_process(with_room_for_1000_bytes, machine, signal.SIG_IGN)
    assert contents(cache) == {}


def test_a_process_killed_while_writing(machine, cache):
    process = FreshProcess(with_room_for_1000_bytes, machine, signal.SIG_DFL)
    assert process.exit_status() == -signal.SIGXFSZ
    (partial,) = cache.iterdir()
    assert partial.stat().st_size == 1000

    kernels = start_anew(machine)
    assert start_anew(machine) == []
    assert len(contents(cache)) == len(kernels) + 1

    # The remains go once they are too old to be the work of a live process.
    for path in cache.iterdir():
        os.utime(path, (0, 0))
    write_entry("another", Binary(b"image", "symbol"))
    assert not partial.exists()
    assert start_anew(machine) == []


def start_together(machine, barrier):
    barrier.wait(120)
    return start_anew(machine)


def test_16_processes_start_at_once(machine, cache):
    barrier = CONTEXT.Barrier(16)
    processes = [FreshProcess(start_together, machine, barrier) for _ in range(16)]
    kernels = {kernel for process in processes for kernel in process.result()}
    assert len(contents(cache)) == len(kernels) > 0
    assert start_anew(machine) == []


@pytest.fixture
def write_header(monkeypatch, tmp_path):
    """Writes to the csrc/ of a small checkout, and unless told not to, to its built copy."""
    for name in "SOURCE_DIRECTORY", "_BUILT":
        monkeypatch.setattr(sources, name, tmp_path / name)
        (tmp_path / name).mkdir()

    def write(name, text, rebuild=True):
        for directory in (sources.SOURCE_DIRECTORY, sources._BUILT)[: 1 + rebuild]:
            (directory / name).write_text(text)
        sources.read_header.cache_clear()

    write("k.h", "constexpr int kSize = 1;")
    write("k.cuh", '#include "k.h"\ntemplate <int> __global__ void k() {}')
    yield write
    sources.read_header.cache_clear()


def is_compiled(nvrtc, architecture=90, kernel="k<1>", is_specific=False):
    with compilations() as kernels:
        compiler.Compiler(nvrtc, architecture).build("k.cuh", kernel, is_specific)
    return bool(kernels)


def test_the_key_has_the_included_sources_the_target_and_the_compiler(cache, write_header):
    nvrtc = torch_nvrtc()
    assert is_compiled(nvrtc)
    write_header("other.cuh", "__global__ void other() {}")
    assert not is_compiled(nvrtc)
    write_header("k.h", "constexpr int kSize = 2;")
    assert is_compiled(nvrtc)
    assert is_compiled(nvrtc, architecture=80)
    assert is_compiled(nvrtc, is_specific=True)
    assert is_compiled(nvrtc, kernel="k<2>")
    nvrtc.version = (nvrtc.version[0], 999)
    assert is_compiled(nvrtc)


def test_only_an_edit_to_what_the_planners_share_needs_a_rebuild(cache, write_header):
    nvrtc = torch_nvrtc()
    assert is_compiled(nvrtc)
    write_header("k.cuh", '#include "k.h"\ntemplate <int> __global__ void k() {;}', rebuild=False)
    assert is_compiled(nvrtc)
    write_header("k.h", "// A comment.\nconstexpr int kSize = 1;", rebuild=False)
    assert is_compiled(nvrtc)
    write_header("k.h", "constexpr int kSize = 2;", rebuild=False)
    with pytest.raises(RuntimeError, match=r"k\.h has changed since the extension"):
        is_compiled(nvrtc)


def test_a_kernel_can_ask_for_the_instructions_of_sm_90a(cache, write_header):
    fence = 'asm volatile("wgmma.fence.sync.aligned;");'
    write_header("k.cuh", f"template <int> __global__ void k() {{ {fence} }}")
    assert is_compiled(torch_nvrtc(), is_specific=True)
    with pytest.raises(RuntimeError, match="wgmma"):
        is_compiled(torch_nvrtc())


def test_other_users_cannot_write_to_the_cache(cache):
    write_entry("key", Binary(b"line\nline", "symbol"))
    assert read_entry("key") == Binary(b"line\nline", "symbol")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (cache, cache / "key")] == [0o700, 0o600]


@pytest.mark.parametrize(
    ("chosen", "xdg", "expected"),
    [
        ("/chosen", "/xdg", "/chosen"),
        ("", "/xdg", "/xdg/ptwt_fast"),
        ("", "relative", "/home/someone/.cache/ptwt_fast"),
        ("", "", "/home/someone/.cache/ptwt_fast"),
    ],
)
def test_where_the_cache_is(monkeypatch, chosen, xdg, expected):
    monkeypatch.setenv("PTWT_FAST_CACHE_DIR", chosen)
    monkeypatch.setenv("XDG_CACHE_HOME", xdg)
    monkeypatch.setenv("HOME", "/home/someone")
    assert cache_directory() == Path(expected)


def test_a_user_without_a_home_has_no_cache(monkeypatch, tmp_path):
    for name in "PTWT_FAST_CACHE_DIR", "XDG_CACHE_HOME", "HOME":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    monkeypatch.chdir(tmp_path)
    write_entry("key", Binary(b"image", "symbol"))
    assert read_entry("key") is None
    assert os.listdir() == []
