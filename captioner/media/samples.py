"""Sound that a caller holds as an array."""

import io
from numbers import Real
from typing import Any

import numpy as np
import soundfile

from captioner.core.errors import InputError

_MOST_CHANNELS = 64
_RATES = range(1000, 768_001)


def as_wav(samples: Any, rate: Any) -> io.BytesIO:
    """Floats from -1 to 1, or integers over their type's range. Channels may be on either axis."""
    if not isinstance(rate, Real) or float(rate) not in _RATES:
        raise InputError(f"{rate!r:.40} is not a sample rate in Hz. Give sound as (samples, rate).")
    array = np.asarray(samples)
    if array.ndim == 2 and array.shape[0] < array.shape[1]:
        array = array.T
    if not array.size or array.ndim not in (1, 2) or array[0].size > _MOST_CHANNELS:
        raise InputError(
            f"The samples have the shape {array.shape}, but need (samples,) or (samples, channels)."
        )
    if array.dtype == np.uint8:
        array = (array.astype(np.int16) - 128) << 8
    elif array.dtype.kind == "f":
        array = array.astype(np.float32, copy=False)
    elif array.dtype not in (np.int16, np.int32):
        raise InputError(f"The samples are {array.dtype}, but must be floats, int16, int32 or uint8.")
    wav = io.BytesIO()
    soundfile.write(
        wav, array, int(float(rate)), "FLOAT" if array.dtype.kind == "f" else "PCM_32", format="RF64"
    )
    wav.seek(0)
    return wav
