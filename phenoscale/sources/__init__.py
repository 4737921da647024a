"""Finding images, decoding them and their masks, and what is known about them."""
