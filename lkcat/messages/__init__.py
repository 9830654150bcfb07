"""ROS messages to frames and results to messages, for the classes of rclpy and rosbags alike."""
