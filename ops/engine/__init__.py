"""Expressions, the fusion plan and the back ends. The engine knows no operation by name."""
