"""The public functions: PyWavelets' signatures and containers around the operators."""
