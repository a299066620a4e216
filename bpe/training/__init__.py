"""Training: count a corpus's pieces, then learn merges from the counts."""
