"""Distilling a general detector into a faster model for one camera, which the detector audits at run time."""
