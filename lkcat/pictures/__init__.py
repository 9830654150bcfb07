"""Picture files and folders, boxes, and the crop rule."""
