"""The one exception that a user can cause and fix."""


class WarpmillError(ValueError):
    """Unusable input or options. The message names the cause and, where there is one, the fix."""
