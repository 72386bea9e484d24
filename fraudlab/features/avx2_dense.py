"""An 8-bit dense layer for x86 CPUs that have AVX2 and nothing newer.

There, general kernels must widen every pair of byte products to 32 bits at once. Our weights are rounded so
that eight products fit in 16 bits (`quantise.to_int8`), which saves three widenings in four and a quarter of
the time. Compilers spill registers on this loop, so it is written as assembly, which llvmlite assembles.

The output is computed in tiles of ROWS x COLUMNS. Registers 0-11 hold a tile, 12-13 weights, 14 an input and
15 a product. A panel holds all that COLUMNS outputs need, in lines of 64 bytes: what their sums start from,
their scales, their biases, a line for each exact channel, then a line for every four rounded channels.
"""

import ctypes
import threading
from functools import cache
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from fraudlab.features.quantise import Quantised

STEPS, ROWS, COLUMNS = 4, 6, 16
_LINE = 64
_HEADER_LINES = 3
_TILE = [(2 * row + half, row, half) for row, half in product(range(ROWS), range(2))]
_ONES = 32 * len(_TILE)  # in the scratch memory, after the 32-bit sums
_ASSEMBLING = threading.Lock()


def suits_this_cpu() -> bool:
    """Whether the kernel runs here and onnxruntime has no wider instructions to beat it with."""
    from llvmlite.binding import get_host_cpu_features

    try:
        features = {name for name, present in get_host_cpu_features().items() if present}
    except RuntimeError:
        return False
    return {"avx2", "fma"} <= features and not {"avxvnni", "avx512bw"} & features


def pack(layer: "Quantised", zero: int) -> np.ndarray:
    """A layer as panels, for inputs in which the byte `zero` stands for 0."""
    depth, width = layer.weight.shape
    start = (-zero * layer.weight.sum(axis=0)).astype(np.int32)
    floats = np.vstack([layer.scale, layer.bias, layer.exact_weight]).astype(np.float32)
    fours = layer.weight.reshape(depth // 4, 4, width).transpose(0, 2, 1).copy().view(np.int32)[..., 0]
    lines = np.vstack([start, floats.view(np.int32), fours])
    return lines.reshape(len(lines), -1, COLUMNS).transpose(1, 0, 2).copy()


def dense(rounded: np.ndarray, floats: np.ndarray, panels: np.ndarray) -> np.ndarray:
    """The layer's output. Each row of `floats` holds that row's scale, then its exact channels."""
    (rows, depth), exact = rounded.shape, floats.shape[1] - 1
    lines = _HEADER_LINES + exact + depth // 4
    if not (depth and len(panels)) or depth % (4 * STEPS) or len(floats) != rows:
        raise ValueError("The kernel cannot take inputs of this shape.")
    if panels.shape[1:] != (lines, COLUMNS):
        raise ValueError("The panels were packed for other inputs.")
    if rows < ROWS:
        rounded, floats = np.resize(rounded, (ROWS, depth)), np.resize(floats, (ROWS, exact + 1))
    out = np.empty((len(rounded), len(panels) * COLUMNS), np.float32)
    kinds = [(rounded, np.uint8), (floats, np.float32), (panels, np.int32), (out, np.float32)]
    arrays = [np.ascontiguousarray(array, kind) for array, kind in kinds]
    with _ASSEMBLING:
        kernel = _kernel(depth, out.shape[1], exact)
    kernel(*(array.ctypes.data for array in arrays), len(out) - ROWS)
    return out[:rows]


def _accumulate(depth: int) -> list[str]:
    """Add the next 4 x STEPS channels, inputs at rax and weights at rdx, to the sums at r11."""
    code = []
    for step in range(STEPS):
        code += [f"vmovdqu ymm{12 + half}, [rdx + {_LINE * step + 32 * half}]" for half in range(2)]
        for n, row, half in _TILE:
            if half == 0:
                code += [f"vpbroadcastd ymm14, dword ptr [rax + {row * depth + 4 * step}]"]
            code += [f"vpmaddubsw ymm{15 if step else n}, ymm14, ymm{12 + half}"]
            if step:
                code += [f"vpaddw ymm{n}, ymm{n}, ymm15"]
            if step == STEPS - 1:
                code += [f"vpmaddwd ymm{n}, ymm{n}, [r11 + {_ONES}]"]
                code += [f"vpaddd ymm{n}, ymm{n}, [r11 + {32 * n}]", f"vmovdqa [r11 + {32 * n}], ymm{n}"]
    return [*code, f"add rax, {4 * STEPS}", f"add rdx, {_LINE * STEPS}"]


def _finish(width: int, exact: int) -> list[str]:
    """Scale the sums, add the bias and the exact channels (floats at rax), and store the tile at rdx."""
    code = [f"vcvtdq2ps ymm{n}, ymm{n}" for n, _, _ in _TILE]
    code += [f"vmulps ymm{n}, ymm{n}, [r8 + {_LINE + 32 * half}]" for n, _, half in _TILE]
    for column in range(1 + exact):
        code += [f"vmovdqu ymm{12 + half}, [r8 + {_LINE * (2 + column) + 32 * half}]" for half in range(2)]
        for n, row, half in _TILE:
            if half == 0:
                code += [f"vbroadcastss ymm14, dword ptr [rax + {4 * ((1 + exact) * row + column)}]"]
            # First tile * row scale + bias, then tile + exact input * its weight.
            code += [f"{'vfmadd231ps' if column else 'vfmadd213ps'} ymm{n}, ymm14, ymm{12 + half}"]
    return code + [f"vmovups [rdx + {4 * width * row + 32 * half}], ymm{n}" for n, row, half in _TILE]


def _assembly(depth: int, width: int, exact: int) -> list[str]:
    """Given bytes rdi, floats rsi, panels r8, output r9, the last tile's first row r10 and scratch r11."""
    header = _LINE * (_HEADER_LINES + exact)
    return [
        *("vpcmpeqw ymm15, ymm15, ymm15", "vpabsw ymm15, ymm15", f"vmovdqa [r11 + {_ONES}], ymm15"),
        f"mov r12, {width // COLUMNS}",
        *(".Lpanel:", "xor r13, r13"),
        *(".Ltile:", "cmp r13, r10", "cmova r13, r10"),  # the last tile overlaps the one before it
        f"imul rdx, r13, {4 * width}",
        *(
            f"prefetcht0 [r9 + rdx + {4 * width * row + end}]"
            for row in range(ROWS)
            for end in (0, _LINE - 1)
        ),
        *("vmovdqu ymm12, [r8]", "vmovdqu ymm13, [r8 + 32]"),
        *(f"vmovdqa [r11 + {32 * n}], ymm{12 + half}" for n, _, half in _TILE),
        *(f"imul rax, r13, {depth}", "add rax, rdi", f"lea rdx, [r8 + {header}]"),
        f"mov rcx, {depth // (4 * STEPS)}",
        *(".p2align 6", ".Lchannels:", *_accumulate(depth), "dec rcx", "jnz .Lchannels"),
        *(f"imul rax, r13, {4 * (exact + 1)}", "add rax, rsi", f"imul rdx, r13, {4 * width}", "add rdx, r9"),
        *_finish(width, exact),
        *("cmp r13, r10", f"lea r13, [r13 + {ROWS}]", "jb .Ltile"),
        *(f"add r8, {header + depth * COLUMNS}", f"add r9, {4 * COLUMNS}", "dec r12", "jnz .Lpanel"),
        "vzeroupper",
    ]


@cache
def _kernel(depth: int, width: int, exact: int) -> Any:
    """The machine code for one shape of layer, as a function that releases the GIL."""
    from llvmlite import binding

    code = "\\0A".join(_assembly(depth, width, exact))
    changed = ["rax", "rcx", "rdx", "r12", "r13", "memory", "flags", *(f"xmm{n}" for n in range(16))]
    registers = "={r8},={r9},{rdi},{rsi},0,1,{r10},{r11}," + ",".join(f"~{{{name}}}" for name in changed)
    arguments = "i64 %bytes, i64 %floats, i64 %panels, i64 %out, i64 %last"
    source = f"""define void @dense({arguments}) {{
        %scratch = alloca [{_ONES + 32} x i8], align 64
        call {{i64, i64}} asm sideeffect inteldialect "{code}", "{registers}"({arguments}, ptr %scratch)
        ret void
    }}"""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    binding.initialize_native_asmparser()
    machine = binding.Target.from_default_triple().create_target_machine(features="+avx2,+fma", jit=True)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(source), machine)
    engine.finalize_object()
    kernel: Any = ctypes.CFUNCTYPE(None, *[ctypes.c_uint64] * 5)(engine.get_function_address("dense"))
    kernel.engine = engine  # the code lives as long as its engine
    return kernel
