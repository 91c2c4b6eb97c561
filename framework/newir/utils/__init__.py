"""Paddle's odds and ends: checks of the installation, imports, names and DLPack."""

from newir.utils import dlpack, unique_name
from newir.utils._helpers import deprecated, require_version, run_check, try_import

__all__ = ["deprecated", "dlpack", "require_version", "run_check", "try_import", "unique_name"]
