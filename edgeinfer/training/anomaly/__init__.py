"""`train --task anomaly`: PatchCore (Roth and others, "Towards total recall in industrial anomaly detection", 2022)."""
