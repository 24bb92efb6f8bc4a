"""The ways in which a user's program can change torch's float32 precision."""

from contextlib import contextmanager

import torch

BACKENDS = torch.backends
USER_SETTINGS = {
    "legacy high": lambda: torch.set_float32_matmul_precision("high"),
    "legacy medium": lambda: torch.set_float32_matmul_precision("medium"),
    "legacy allow_tf32": lambda: setattr(BACKENDS.cuda.matmul, "allow_tf32", True),
    "generic ieee": lambda: setattr(BACKENDS, "fp32_precision", "ieee"),
    "generic tf32": lambda: setattr(BACKENDS, "fp32_precision", "tf32"),
    "generic bf16": lambda: setattr(BACKENDS, "fp32_precision", "bf16"),
    "cuda matmul": lambda: setattr(BACKENDS.cuda.matmul, "fp32_precision", "tf32"),
    "mkldnn conv": lambda: setattr(BACKENDS.mkldnn.conv, "fp32_precision", "bf16"),
}


@contextmanager
def apply_user_settings(name):
    """Apply one of `USER_SETTINGS` to torch's defaults, and undo it afterwards."""
    try:
        USER_SETTINGS[name]()
        yield
    finally:
        torch.set_float32_matmul_precision("highest")
        for owner in (BACKENDS, BACKENDS.cuda.matmul, BACKENDS.mkldnn.matmul, BACKENDS.mkldnn.conv):
            owner.fp32_precision = "none"


def get_precision_settings():
    """The effective precision of each operation, and the legacy setting if that can be read."""
    operations = {
        "cuda.matmul": BACKENDS.cuda.matmul,
        "cudnn.conv": BACKENDS.cudnn.conv,
        "cudnn.rnn": BACKENDS.cudnn.rnn,
        "mkldnn.matmul": BACKENDS.mkldnn.matmul,
        "mkldnn.conv": BACKENDS.mkldnn.conv,
        "mkldnn.rnn": BACKENDS.mkldnn.rnn,
    }
    try:
        legacy = torch.get_float32_matmul_precision()
    except RuntimeError:
        legacy = "inconsistent"
    return {name: owner.fp32_precision for name, owner in operations.items()} | {"legacy": legacy}
