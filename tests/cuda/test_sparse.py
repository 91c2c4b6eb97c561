"""A model on sparse tensors on a GPU."""

import newir
from support import assert_close
from voxel_cases import GRID, backbone, entries


def test_a_backbone(tmp_path):
    want = backbone(tmp_path / "m")
    model = newir.load_model(tmp_path, device="cuda")
    for count in 40, 0:
        assert_close(model(*entries(GRID, count, 3))[0], want(*entries(GRID, count, 3)))
