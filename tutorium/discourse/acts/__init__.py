"""Dialogue acts found without labels, by clustering (Ezen-Can and Boyer, 2015)."""
