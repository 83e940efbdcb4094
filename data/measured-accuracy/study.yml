# scripts/measure_accuracy.py records this study. text.txt is prose from benchtrail's manual, written after the model was trained.
title: How well each quantisation of SmolLM2-135M predicts a text
