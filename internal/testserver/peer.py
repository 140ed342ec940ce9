"""Listens with the real libzmq or NNG, and sends each line of its input: frames in base64, parted by commas."""

import base64
import ctypes
import sys

library, url, kind, *options = sys.argv[1:]
c, url = ctypes.CDLL(library), url.encode()
size = ctypes.c_size_t


def check(ok):
    if not ok:
        sys.exit(f"a call to {library} failed")


if "zmq" in library:
    c.zmq_ctx_new.restype = c.zmq_socket.restype = ctypes.c_void_p
    socket = ctypes.c_void_p(c.zmq_socket(ctypes.c_void_p(c.zmq_ctx_new()), int(kind)))
    for option in options:
        name, value = map(int, option.split("="))
        check(c.zmq_setsockopt(socket, name, ctypes.byref(ctypes.c_int(value)), size(4)) == 0)
    check(c.zmq_bind(socket, url) == 0)

    def send(frame, more):
        check(c.zmq_send(socket, frame, size(len(frame)), 2 * more) >= 0)

else:
    socket = ctypes.c_uint32()
    check(getattr(c, f"nng_{kind}_open")(ctypes.byref(socket)) == 0)
    check(c.nng_listen(socket, url, None, 0) == 0)

    def send(frame, _):
        check(c.nng_send(socket, frame, size(len(frame)), 0) == 0)

    def receive():
        buffer, length = ctypes.create_string_buffer(1 << 16), size(1 << 16)
        check(c.nng_recv(socket, buffer, ctypes.byref(length), 0) == 0)
        return buffer.raw[: length.value]


print("listening", flush=True)
for line in sys.stdin.buffer:
    if line == b"?\n":
        check(c.zmq_recv(socket, None, size(0), 0) >= 0)
        continue
    if line == b"!\n":
        send(receive(), False)
        continue
    frames = line.split(b",")
    for i, frame in enumerate(frames):
        send(base64.b64decode(frame), i + 1 < len(frames))
