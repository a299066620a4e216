"""Throughput beside other tokenizers: the code behind `bpe bench`."""
