"""Labels, dataset layouts, images, faces, masks and splits."""
