"""Bytes in and out of local disks and object stores, through fsspec."""
