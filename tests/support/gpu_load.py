"""Keeps the first GPU busy filling its memory until stdin ends. It needs the driver, and no compiler."""

import ctypes
import select
import sys

WORDS = 2**27

cuda = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    if code := getattr(cuda, name)(*arguments):
        sys.exit(f"{name} failed with CUDA error {code}.")


context, memory = ctypes.c_void_p(), ctypes.c_uint64()
call("cuInit", 0)
call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
call("cuCtxSetCurrent", context)
call("cuMemAlloc_v2", ctypes.byref(memory), ctypes.c_size_t(4 * WORDS))
print("busy", flush=True)
while not select.select([sys.stdin], [], [], 0)[0]:
    for number in range(50):
        call("cuMemsetD32_v2", memory, 0x5A5A5A00 + number, ctypes.c_size_t(WORDS))
    call("cuCtxSynchronize")
