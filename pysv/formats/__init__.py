"""Every byte layout, once: records, weights, profiles and calibrations."""
