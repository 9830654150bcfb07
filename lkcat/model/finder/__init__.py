"""Finding taught objects in a scene: their boxes are learned against clutter, beside the crop's SVM."""
