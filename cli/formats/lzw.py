"""A check of TIFF's LZW streams: imagecodecs crashes on a code that is not yet in the table."""

import numpy as np

_CLEAR, _END = 256, 257
# A run is the codes after a clear. Their widths are known in advance, so all are read at once.
_PLACES = np.arange(4096)
_WIDTHS = 9 + np.searchsorted([254, 766, 1790], _PLACES, side="right")
_ENDS = np.cumsum(_WIDTHS)
_STARTS = _ENDS - _WIDTHS
_RUN_BYTES = int(_ENDS[-1]) // 8 + 2
# For each of the eight bits that a run may start on: the byte and the shift of each code.
_BYTES = [(_STARTS + bit) // 8 for bit in range(8)]
_SHIFTS = [32 - _WIDTHS - (_STARTS + bit) % 8 for bit in range(8)]
_MASKS = (1 << _WIDTHS) - 1
_HIGHEST = _END + _PLACES


def is_sound(stream: bytes) -> bool:
    if int.from_bytes(stream[:2]) >> 7 != _CLEAR:
        return False
    words = np.ndarray(len(stream), ">u4", stream + bytes(3), strides=(1,))
    position = 9
    for _ in range(4 + len(stream) // 16):  # no encoder clears more often, and each run takes time
        byte, bit = divmod(position, 8)
        count = np.searchsorted(_ENDS, 8 * len(stream) - position, side="right")
        window = words[byte : byte + _RUN_BYTES].astype(np.int64)
        codes = window[_BYTES[bit][:count]] >> _SHIFTS[bit][:count] & _MASKS[:count]
        stops = np.flatnonzero((codes >> 1 == _CLEAR >> 1) | (codes > _HIGHEST[:count]))
        if len(stops) == 0:
            return bool(count < len(_PLACES))  # the end code may be left out
        if codes[stops[0]] != _CLEAR:
            return codes[stops[0]] == _END
        position += int(_ENDS[stops[0]])
    return False
