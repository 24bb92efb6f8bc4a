"""Keeps float32 arithmetic in float32, whatever was set through either of torch's precision APIs."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

# The public attributes go through several Python calls each, and wrappers read these on every step.
_get_precision = torch._C._get_fp32_precision_getter
_set_precision = torch._C._set_fp32_precision_setter

MIN_ONEDNN_WORK = 5_000_000
"""The work of a call (weights × batch size × seeds) from which oneDNN repays its overhead."""


def select_cpu_matmul_precision(work: int) -> str:
    """The value of `mkldnn.matmul.fp32_precision` that is fastest for `work`, and still computes in float32.

    "bf16" sends products to oneDNN, which on AVX-512 is twice as fast as MKL. It only permits bfloat16, and
    oneDNN uses that permission only on AMX and AVX10.2, where we do not give it.
    """
    has = torch.cpu.get_capabilities().get
    exact = has("avx512_bf16") and not (has("amx_tile") or has("avx10_2"))
    return "bf16" if exact and work >= MIN_ONEDNN_WORK else "ieee"


def is_cpu_precision_reduced() -> bool:
    """Whether oneDNN is currently permitted to round float32 operands."""
    return any(_get_precision("mkldnn", op) in ("bf16", "tf32") for op in ("matmul", "conv", "rnn"))


@contextmanager
def use_full_float32(device_type: str, cpu_matmul: str = "ieee") -> Iterator[None]:
    """Disable autocast and the rounding of float32 operands, and restore the caller's settings afterwards.

    A getter resolves inheritance, so each parent setting is cleared before its children are saved. Otherwise
    a setting that was inherited would be restored as an explicit one.
    """
    with ExitStack() as restore:

        def override(backend: str, op: str, precision: str) -> None:
            restore.callback(_set_precision, backend, op, _get_precision(backend, op))
            _set_precision(backend, op, precision)

        for backend in ("generic", "mkldnn", "cuda"):
            override(backend, "all", "none")
        for backend, op in (("cuda", "matmul"), ("mkldnn", "matmul"), ("mkldnn", "conv"), ("mkldnn", "rnn")):
            override(backend, op, "ieee")
        # Inductor reads the legacy setting, whose getter raises while it disagrees with those above.
        restore.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        torch.set_float32_matmul_precision("highest")
        if device_type == "cuda":
            # cuDNN's initial TF32 cannot be set again once it is overwritten, but it yields to its parent.
            _set_precision("cuda", "all", "ieee")
            for op in [op for op in ("conv", "rnn") if _get_precision("cuda", op) != "ieee"]:
                override("cuda", op, "ieee")
        else:
            _set_precision("mkldnn", "matmul", cpu_matmul)
        with torch.autocast(device_type, enabled=False):
            yield
