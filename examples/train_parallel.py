"""Trains on scikit-learn's digits. `python train_parallel.py` and `mpiexec -n 2 python ...` print the same losses."""

from sklearn.datasets import load_digits

import newir as paddle
import newir.distributed as dist
from newir import nn

EPOCHS, JOINED_BATCH_SIZE = 3, 128

dist.init_parallel_env()
paddle.seed(0)

digits = load_digits()
whole_batches = slice(len(digits.target) // JOINED_BATCH_SIZE * JOINED_BATCH_SIZE)
images, labels = (digits.images[whole_batches, None] / 16).astype("float32"), digits.target[whole_batches]
dataset = paddle.io.TensorDataset([images, labels])
sampler = paddle.io.DistributedBatchSampler(dataset, JOINED_BATCH_SIZE // dist.get_world_size(), shuffle=True)
loader = paddle.io.DataLoader(dataset, batch_sampler=sampler)

features = nn.Conv2D(1, 16, 3, padding=1, bias_attr=False), nn.SyncBatchNorm(16), nn.Silu(), nn.AvgPool2D(2)
net = paddle.DataParallel(nn.Sequential(*features, nn.Flatten(), nn.Linear(16 * 4 * 4, 10)))
optimizer = paddle.optimizer.Momentum(0.1, parameters=net.parameters())


@paddle.jit.to_static
def step(images: paddle.Tensor, labels: paddle.Tensor) -> paddle.Tensor:
    loss = nn.functional.cross_entropy(net(images), labels)
    loss.backward()
    optimizer.step()
    optimizer.clear_grad()
    return loss.detach()


for epoch in range(EPOCHS):
    loss = paddle.stack([step(*batch) for batch in loader]).mean()
    dist.all_reduce(loss, dist.ReduceOp.AVG)
    if dist.get_rank() == 0:
        print(f"epoch {epoch + 1}  loss {loss.item():.5f}")

dist.save(net.state_dict(), "digits.pdparams")
