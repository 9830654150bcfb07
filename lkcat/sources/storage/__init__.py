"""The files that a bag is made of: MCAP, sqlite3 and ROS 1, whole or damaged."""
