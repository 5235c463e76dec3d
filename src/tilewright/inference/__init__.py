"""Run a detector over whole scenes, merge and score its results.

predicting   viewing; onnx_detector, with yolo_head, east_head and suppression
merging      sightings, then linking, then grouping
results      read and paired with a catalogue of images, or written to a destination
evaluating   truth and results, by one of the protocols
"""
