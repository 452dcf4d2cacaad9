"""FO[M, BIT]: write formulas, check strings, translate transformers."""
