"""Decoding one sequence from another: decoders, attention, beam search, and conditional random fields."""
