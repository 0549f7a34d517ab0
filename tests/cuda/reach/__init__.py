"""Calls that reach every CUDA kernel. Each module has ``call(backend, turn)`` for one family.

The back end plans and compiles, but runs nothing. Turns count from 0 to 5, and rotate the variants.
"""

import torch

DTYPES = [torch.float32, torch.float16, torch.bfloat16, torch.float64]
