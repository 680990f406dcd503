"""JSON has no NaN or infinity, so the reports spell them as text."""

import math
from typing import Any

import numpy as np


def json_ready(document: Any) -> Any:
    if isinstance(document, dict):
        return {key: json_ready(value) for key, value in document.items()}
    if isinstance(document, list | tuple):
        return [json_ready(value) for value in document]
    value = document.item() if isinstance(document, np.generic) else document
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
