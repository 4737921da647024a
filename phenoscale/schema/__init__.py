"""The recipe protocol, trait declarations and errors, which every other package may import."""
