"""Which calls can be walked, and the signal of a call whose batch has only one."""

from torch import Tensor

from ..._arguments import arrays
from ..._arguments.per_axis import per_axis
from ..._arguments.wavelets import FilterBank
from ..._cascade.description import cascade_of
from ..call import Call
from .signal import LongSignal


def is_walkable(call: Call) -> bool:
    """Whether the signals are real, have one axis, lie on the CPU and have fixed taps."""
    data, count = call.data, len(call.axes(call.data.shape))
    if count > 1 or arrays.is_complex(data) or (isinstance(data, Tensor) and not data.is_cpu):
        return False
    is_bank = isinstance(per_axis("wavelet", call.arguments["wavelet"], 1)[0], FilterBank)
    return not is_bank and call.arguments.get("level") != 0


def signal_of(call: Call, level: int | None, spared: int = 0) -> LongSignal:
    values, wavelet, mode = call.data.squeeze(), call.arguments["wavelet"], call.arguments["mode"]
    shape = (len(values),)
    cascade = cascade_of(wavelet, mode, (0,), shape, level, spared=spared)
    return LongSignal(values, wavelet, cascade)
