"""The default solver. `problem` has its equations."""
