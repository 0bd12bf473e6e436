"""From an image file to a face: decoding, detection, alignment and masks."""
