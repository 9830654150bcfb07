# Luxonis OAK-D, as started by
#   ros2 launch depthai_ros_driver camera.launch.py
# The driver aligns depth to colour unless its stereo.i_align_depth is switched off.
/**:
  ros__parameters:
    image_topic: /oak/rgb/image_raw
    depth_topic: /oak/stereo/image_raw
    camera_info_topic: /oak/rgb/camera_info
