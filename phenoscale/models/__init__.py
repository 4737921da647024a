"""Networks, model files and the training loop. `modelfile` needs no torch."""
