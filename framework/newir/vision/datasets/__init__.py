"""Images with their labels, from files that are already on this machine."""

from newir.vision.datasets.archives import MNIST, Cifar10, Cifar100, FashionMNIST
from newir.vision.datasets.folders import DatasetFolder, ImageFolder

__all__ = ["MNIST", "Cifar10", "Cifar100", "DatasetFolder", "FashionMNIST", "ImageFolder"]
