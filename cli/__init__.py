"""Words, files and messages: the `warpmill` command."""
