"""The modules, under the paths that they have in pytorch_wavelets."""
