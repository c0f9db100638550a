"""The batch outputs of `predict`: a CSV table, crops and sorted copies, which a later run can resume."""
