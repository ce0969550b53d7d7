"""The server's settings. They go on its command line, so an existing home follows each new release."""

import sys

from gieok.memory.store.embedded.address import PORT

_SETTINGS = {
    # The socket is the only way in. Its folder is relative to the data folder, so the home's path never matters.
    "listen_addresses": "",
    "unix_socket_directories": "..",
    "unix_socket_permissions": "0700",
    "port": PORT,
    "fsync": "on",
    "synchronous_commit": "on",
    "full_page_writes": "on",
    # A recycled WAL file keeps its old bytes, erased text included.
    "wal_recycle": "off",
    "max_wal_size": "512MB",
    # Even the first line of an ERROR can quote a value, and a crash is reported at LOG with its statement.
    "log_min_messages": "fatal",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_statement": "none",
    "log_parameter_max_length": "0",
    # These are ceilings: pages are taken only as they are used.
    "shared_buffers": "512MB",
    "work_mem": "16MB",
    "maintenance_work_mem": "512MB",
    "autovacuum_work_mem": "64MB",
    # A parallel index build puts its memory in /dev/shm, which has 64 MB in a container.
    "max_parallel_maintenance_workers": "0",
    "random_page_cost": "1.1",
    "jit": "off",
    "timezone": "UTC",
}
if sys.platform == "darwin":
    # A plain fsync on macOS stops at the drive's cache.
    _SETTINGS["wal_sync_method"] = "fsync_writethrough"

ARGUMENTS = tuple(f"--{name}={value}" for name, value in _SETTINGS.items())
