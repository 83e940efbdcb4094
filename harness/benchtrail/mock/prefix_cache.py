"""A prefix cache that keeps blocks of words, as a paged KV cache keeps blocks of tokens."""

from __future__ import annotations

from collections import OrderedDict

_BLOCK_WORDS = 4


class PrefixCache:
    def __init__(self, tokens: int = 2**20) -> None:
        self._most_blocks = tokens // _BLOCK_WORDS
        self._blocks: OrderedDict[int, None] = OrderedDict()

    def serve(self, prompt: str) -> int:
        """Gives the words at the prompt's start that were cached, and caches all of it."""
        words = prompt.split()
        prefix_hash = 0
        cached = 0
        # The last word is always computed, since the first token comes from it.
        for start in range(0, len(words) - _BLOCK_WORDS, _BLOCK_WORDS):
            prefix_hash = hash((prefix_hash, *words[start : start + _BLOCK_WORDS]))
            if cached == start and prefix_hash in self._blocks:
                cached += _BLOCK_WORDS
            self._blocks[prefix_hash] = None
            self._blocks.move_to_end(prefix_hash)
        while len(self._blocks) > self._most_blocks:
            self._blocks.popitem(last=False)
        return cached
