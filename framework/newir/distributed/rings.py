"""Says which ranks are in the rings of Paddle's programs, where no startup program does."""

import json
import os
import re
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from newir._checks import count
from newir.distributed.job import init_parallel_env
from newir.formats.diagnose import explain_bad_file
from newir_cinn.prim.job import RINGS, Membership, join
from newir_core.utils.errors import ArgumentError, DTypeError, FormatError, MissingFileError, enforce

_SECTION, _MAX_BYTES = "[ring_id -> ranks]", 1 << 24


def _read_rank_mapping(path: Path) -> dict[int, list[int]]:
    """Its other section has the same facts by rank."""
    enforce(path.is_file(), MissingFileError, "there is no file {}", path)
    enforce(path.stat().st_size <= _MAX_BYTES, FormatError, "{} is too large for a rank_mapping.csv", path)
    data = path.read_bytes()
    before, _, rest = data.decode(json.detect_encoding(data), "replace").partition(_SECTION)
    rows = []
    for number, line in enumerate(rest.splitlines(), len(f"{before}.".splitlines())):
        cells = line.replace('"', "").strip().rstrip(",; \t")  # a spreadsheet may quote cells, and pads rows
        if cells.startswith("["):
            break
        try:
            rows += [list(map(int, re.split(r"[,;]\t*|\t", cells)))] if cells else []
        except ValueError:
            raise FormatError(f"{path}, line {number}: a ring and its ranks are whole numbers: {line!r:.80}") from None
    rings = {ring: ranks for ring, *ranks in rows}
    cause = explain_bad_file(data, f"it has no rings under {_SECTION}")
    enforce(rings, FormatError, "{} is no rank_mapping.csv: {}", path, cause)
    enforce(len(rings) == len(rows), FormatError, "{} lists a ring twice", path)
    return rings


def set_rings(rings: Mapping[int, Sequence[int]] | str | os.PathLike[str]) -> None:
    """Give the ranks in each ring of Paddle's programs, in the order of their places, or a `rank_mapping.csv`.

    Every rank must call it. Each passes over the rings that it is not in, and forgets those that it had.
    """
    if isinstance(rings, str | os.PathLike):
        rings = _read_rank_mapping(Path(rings).expanduser())
    enforce(isinstance(rings, Mapping), DTypeError, "the rings are a dictionary or a path, not {!r:.80}", rings)
    world, own = init_parallel_env(), []
    for ring, members in rings.items():
        enforce(isinstance(members, Sequence), DTypeError, "the ring {} needs a list of ranks, not {!r}", ring, members)
        ranks = [count("a rank", rank, least=0) for rank in members]
        fits = len(set(ranks)) == len(ranks) and set(ranks) <= set(world.ranks)
        enforce(fits, ArgumentError, "a job of {} cannot have the ranks {} in ring {}", world.world_size, ranks, ring)
        if world.rank in ranks:
            key = zlib.crc32(repr(ranks).encode())
            own.append(Membership(count("a ring", ring, least=0), len(ranks), ranks.index(world.rank), key))
    joined = join(own)
    enforce(joined or not rings, ArgumentError, "rank {} of {} is in none of the rings", world.rank, world.world_size)
    RINGS.clear()
    RINGS.update(joined)
