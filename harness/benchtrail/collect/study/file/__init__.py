"""Reads a study file, or the flags that stand for one."""
