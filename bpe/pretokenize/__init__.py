"""The pre-split: from a regex to the automaton that cuts text into pieces."""
