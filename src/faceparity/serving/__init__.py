"""From an image file to a name, as `faceparity predict` and the model server answer."""
