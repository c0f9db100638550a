"""Threads, queues and supervision: all that keeps a graph running unattended."""
