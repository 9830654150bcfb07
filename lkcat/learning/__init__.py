"""SVMs, parameter search, calibration and discriminant regions."""
