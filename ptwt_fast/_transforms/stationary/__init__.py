"""The transforms that do not decimate: swt, modwt and the multiresolution analysis."""
