"""A prefix cache that keeps blocks of words, as a paged KV cache keeps blocks of tokens."""

from __future__ import annotations

from collections import OrderedDict

BLOCK = 4


class PrefixCache:
    def __init__(self, tokens: int = 2**20) -> None:
        self._room = tokens // BLOCK
        self._blocks: OrderedDict[int, None] = OrderedDict()

    def serve(self, prompt: str) -> int:
        """Gives the words at the prompt's start that were cached, and caches all of it."""
        words, chain, cached = prompt.split(), 0, 0
        # The last word is always computed, since the first token comes from it.
        for start in range(0, len(words) - BLOCK, BLOCK):
            chain = hash((chain, *words[start : start + BLOCK]))
            cached += BLOCK * (cached == start and chain in self._blocks)
            self._blocks[chain] = None
            self._blocks.move_to_end(chain)
        while len(self._blocks) > self._room:
            self._blocks.popitem(last=False)
        return cached
