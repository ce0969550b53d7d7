"""Where downloads are kept, shared by all homes of one system user."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    return Path(os.environ.get("GIEOK_CACHE") or user_cache_path("gieok")).expanduser()
