# Luxonis OAK-D, as started by
#   ros2 launch depthai_ros_driver camera.launch.py
# Its depth is rectified and its colour image is not; each has its own camera_info, which says so.
/**:
  ros__parameters:
    image_topic: /oak/rgb/image_raw
    depth_topic: /oak/stereo/image_raw
    camera_info_topic: /oak/rgb/camera_info
