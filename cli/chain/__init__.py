"""A chain's words: parsing them into steps, and applying a step to a tensor.

>>> chain = parser.parse_chain(["load", "a.png", "flip", "x"])
>>> t = loading.as_tensor(formats.read("a.png", chain.load.read_options(limit)), chain.load)
>>> sides = applying.SideFiles(limit)
>>> for step in chain.steps:
...     t, second = applying.apply(step, t, sides.arguments(step, templates.Names("a.png")))
"""
