"""Puts the airflow simulator in a page: its calibration from traced values, its drawing and its files."""
