"""Objects in a depth image: planes, smooth patches and the bodies that they form."""
