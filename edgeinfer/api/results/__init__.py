"""The results of models and nodes. Behaviour that depends on the kind of result lives in that kind's class."""
