"""A small student model that answers in its teacher's place, while the teacher's audits agree with it."""
