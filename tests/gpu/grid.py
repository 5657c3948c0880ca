"""Runs a GPU kernel's LLVM IR on this processor, one thread of the grid after another."""

import ctypes
import re

import numpy as np

from tensorglass.jit import host, machine

_WIDTHS = {"ptr": 8, "double": 8, "float": 4, "i64": 8, "i32": 4, "i16": 2, "i8": 1}

_DRIVER = """
define i64 @kernel(ptr %arguments, i64 %count, i64 %threads) {{
start:
{loads}
  br label %next
next:
  %position = phi i64 [%count, %start], [%earlier, %next]
  %earlier = sub i64 %position, 1
  %block.wide = udiv i64 %earlier, %threads
  %within.wide = urem i64 %earlier, %threads
  %block = trunc i64 %block.wide to i32
  %within = trunc i64 %within.wide to i32
  call void @thread(i32 %block, i32 %within, {parameters})
  %is.last = icmp eq i64 %earlier, 0
  br i1 %is.last, label %end, label %next
end:
  ret i64 0
}}
"""


class Kernel:
    """The threads run last to first, so that code which counts on their order goes wrong."""

    def __init__(self, source):
        head, parameters = re.search(r"define ptx_kernel void @\w+\((.*)\)", source).group(0, 1)
        self.types = [parameter.split()[0] for parameter in parameters.split(", ")]
        source = source.replace(head, f"define internal void @thread(i32 %ctaid, i32 %tid, {parameters})")
        source = re.sub(r"call i32 @llvm\.nvvm\.read\.ptx\.sreg\.(\w+)\.x\(\)", r"add i32 %\1, 0", source)
        source = re.sub(r"declare i32 @llvm\.nvvm.*", "", source).replace("@__nv_", "@")
        loads = "\n".join(
            f"  %at{i} = getelementptr i64, ptr %arguments, i64 {i}\n"
            f"  %argument{i} = load {type_}, ptr %at{i}"
            for i, type_ in enumerate(self.types)
        )
        address = machine.load(source + _DRIVER.format(loads=loads, parameters=parameters), host.current())
        self.function = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_char_p, ctypes.c_int64, ctypes.c_int64)(
            address
        )

    def __call__(self, grid, block, arguments):
        assert type(grid) is type(block) is tuple and 0 < grid[0] < 2**31 and 0 < block[0] <= 1024
        assert len(arguments) * 8 <= 4096
        packed = b""
        for type_, argument in zip(self.types, arguments, strict=True):
            value = np.uint64(argument.ptr) if type_ == "ptr" else argument
            assert isinstance(value, np.generic) and value.itemsize == _WIDTHS[type_]
            assert (value.dtype.kind == "f") == (type_ in ("float", "double"))
            packed += value.tobytes().ljust(8, b"\0")
        self.function(packed, grid[0] * block[0], block[0])
