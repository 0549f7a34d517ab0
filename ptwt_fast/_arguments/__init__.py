"""Arrays, wavelets, modes and axes as callers give them, made into one checked description."""
