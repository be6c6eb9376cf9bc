"""What this installation can count on: its checkout, its CPUs and its memory."""

import ctypes
import gc
import os
import platform
import sys
from pathlib import Path

import psutil

# A container such as Binder sees the whole host. Its own share is in these files.
_CONTAINER_MEMORY = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def checkout() -> Path | None:
    """Return the repository's root if the package runs from a clone."""
    root = Path(__file__).resolve().parent.parent
    return root if (root / "pyproject.toml").is_file() and (root / "notebooks").is_dir() else None


def usable_cpus() -> int:
    """Count the CPUs we may use, respecting a container's quota and IDSLAB_THREADS."""
    from joblib import cpu_count  # imports NumPy, which the command line should not wait for

    share = os.environ.get("IDSLAB_THREADS", "")
    return max(1, min(cpu_count(), int(share))) if share.isdigit() else int(cpu_count())


def limit_threads(threads: int) -> None:
    """Let each of NumPy's and torch's operations use so many threads, from now on."""
    from threadpoolctl import threadpool_limits

    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[name] = str(threads)  # for libraries that are yet to be imported
    threadpool_limits(threads)
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(threads)


def free_memory() -> int:
    """Estimate how many more bytes this process may take."""
    used = psutil.Process().memory_info()
    room = [psutil.virtual_memory().available]
    for path in map(Path, _CONTAINER_MEMORY):
        if path.exists() and (limit := path.read_text().strip()).isdigit():
            room.append(int(limit) - used.rss)
    if sys.platform == "linux":
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            cap, _ = psutil.Process().rlimit(kind)
            if cap != psutil.RLIM_INFINITY:
                room.append(cap - taken)
    return int(max(0, min(room)))


def return_freed_memory() -> None:
    """Give the system back the memory that has been freed. Kernels on Binder share 1 GB."""
    import pyarrow as pa

    gc.collect()  # a closed figure refers to itself, so nothing else frees it
    if len(gc.get_objects()) > 100_000:  # so many are a library's, which was imported meanwhile
        gc.freeze()  # they stay for good, so needn't be searched again before each cell
    pa.default_memory_pool().release_unused()
    pa.set_memory_pool(pa.system_memory_pool())  # its own pool keeps what it has used
    if platform.libc_ver()[0] == "glibc":  # `man mallopt` explains these
        libc, trim_threshold, mmap_threshold, arena_max = ctypes.CDLL(None), -1, -3, -8
        for setting, value in {trim_threshold: 2**24, mmap_threshold: 2**22, arena_max: 1}.items():
            libc.mallopt(setting, value)
        libc.malloc_trim(0)
