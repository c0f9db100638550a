"""What `predict` makes of many pictures: a table, crops and sorted copies, which a later run can go on with."""
