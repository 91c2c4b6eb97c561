"""A user's script, for mypy to check. Each `type: ignore` marks a mistake that it must find."""

from typing import assert_type

import numpy as np

import newir as paddle
from newir.nn import functional as F


class Net(paddle.nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.head = paddle.nn.Linear(3, 2)

    def forward(self, x: paddle.Tensor) -> paddle.Tensor:
        return F.softmax(self.head(x).relu(), dim=-1)


x = paddle.to_tensor(np.ones((2, 3)), paddle.float32)
assert_type(paddle.concat([x, paddle.add(x, 1)]).mean(axis=0, keepdim=True).astype("float64").T, paddle.Tensor)
paddle._C_ops.cast(paddle.zeros([2], requires_grad=True), "int32")
assert_type(paddle.linalg.lu(x.detach().reshape([3, 2]))[0], paddle.Tensor)
paddle.optimizer.Adam(0.1, parameters=Net().parameters()).step()

paddle.maen(x)  # type: ignore[attr-defined]
paddle.mean(x, axes=0)  # type: ignore[call-arg]
x.mean(keepdim="yes")  # type: ignore[arg-type]
F.relu()  # type: ignore[call-arg]
paddle._C_ops.cast(x)  # type: ignore[call-arg]
