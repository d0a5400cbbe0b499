"""A brute-force check of the prover. It reads plain spec dicts and imports nothing from the product."""
