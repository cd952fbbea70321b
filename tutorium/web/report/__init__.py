"""The report: one HTML file, made of independent sections."""
