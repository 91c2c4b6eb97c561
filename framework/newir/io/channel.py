"""Carries Python objects between two processes. The elements of arrays go as they lie in memory."""

import io
import pickle
import socket
import struct
from typing import Any

import numpy as np

from newir_core.dispatch.tensor import Tensor

_SIZE = struct.Struct("q")


class _Pickler(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        return (np.asarray, (np.array(obj),)) if isinstance(obj, Tensor) else NotImplemented


def pack(message: object) -> list[memoryview]:
    """The parts to send: their count and sizes, the pickle, and the arrays' memory. Tensors become arrays."""
    body, buffers = io.BytesIO(), list[pickle.PickleBuffer]()
    _Pickler(body, protocol=5, buffer_callback=buffers.append).dump(message)
    parts = [body.getbuffer(), *(buffer.raw() for buffer in buffers)]
    return [memoryview(b"".join(map(_SIZE.pack, [len(parts), *map(len, parts)]))), *parts]


def send(connection: socket.socket, parts: list[Any]) -> None:
    for part in parts:
        connection.sendall(part)


def receive(connection: socket.socket) -> Any:
    """The next message. Raises ConnectionError if the other side has gone."""
    (count,) = _SIZE.unpack(_read(connection, _SIZE.size))
    body, *buffers = [_read(connection, size) for (size,) in _SIZE.iter_unpack(_read(connection, count * _SIZE.size))]
    return pickle.loads(body, buffers=buffers)


def _read(connection: socket.socket, size: int) -> memoryview:
    missing = whole = np.empty(size, np.uint8).data
    while missing:
        received = connection.recv_into(missing, 0, socket.MSG_WAITALL)
        if not received:
            raise ConnectionResetError
        missing = missing[received:]
    return whole
