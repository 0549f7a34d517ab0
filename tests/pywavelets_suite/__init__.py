"""PyWavelets' own tests, read from its installed wheel and run on our functions."""
