"""Statistics of bands, as features for a model."""
