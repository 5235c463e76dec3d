"""What the user must know before training, in plain words, each thing with its remedy."""
