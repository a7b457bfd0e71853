"""Text columns as features: hashed n-grams, linear models on them, and character statistics."""
