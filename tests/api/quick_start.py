"""A first script as Paddle's users write it. It knows nothing of newir."""

import numpy as np
import paddle
from paddle.vision.transforms import Normalize

print("Paddle", paddle.__version__)
transform = Normalize(mean=[127.5], std=[127.5], data_format="CHW")
train_dataset = paddle.vision.datasets.MNIST(mode="train", transform=transform)
test_dataset = paddle.vision.datasets.MNIST(mode="test", transform=transform)

lenet = paddle.vision.models.LeNet(num_classes=10)
paddle.summary(lenet, (1, 1, 28, 28))
model = paddle.Model(lenet)
model.prepare(
    paddle.optimizer.Adam(parameters=model.parameters()), paddle.nn.CrossEntropyLoss(), paddle.metric.Accuracy()
)
model.fit(train_dataset, epochs=5, batch_size=64, verbose=1)
result = model.evaluate(test_dataset, batch_size=64, verbose=1)

model.save("./output/mnist")
model.load("output/mnist")
image, label = test_dataset[0]
scores = model.predict_batch(np.expand_dims(image.astype("float32"), axis=0))[0]
print(f"label {label[0]}, predicted {scores.argmax()}, accuracy {result['acc']}")
