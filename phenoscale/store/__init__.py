"""A store's files: manifest, lease, commit records, index, arrays and tables."""
