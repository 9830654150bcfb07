# A USB camera, as started by
#   ros2 run usb_cam usb_cam_node_exe
# It has no depth, so objects get a box and no pose.
/**:
  ros__parameters:
    image_topic: /image_raw
    depth_topic: ""
    camera_info_topic: /camera_info
