"""Images: resizing, cropping, colour, boxes, quality measures and file formats."""
