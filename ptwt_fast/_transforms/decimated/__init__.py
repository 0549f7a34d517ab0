"""The decimated transform: dwt, wavedec, their inverses and their helpers."""
