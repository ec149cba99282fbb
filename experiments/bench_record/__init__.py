"""The recorder's benchmark and its kill soak."""
