"""The values that a build showed, and the files behind them."""
