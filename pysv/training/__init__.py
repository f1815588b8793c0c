"""The training recipe: from speech on disk to a calibrated weights file."""
