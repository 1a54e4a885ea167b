"""Collapsed Gibbs sampling for LDA with restrictions: arrays in, arrays out.

Callers validate their input first, since no kernel checks an index.
"""
