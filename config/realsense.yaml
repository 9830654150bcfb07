# Intel RealSense, as started by
#   ros2 launch realsense2_camera rs_launch.py align_depth.enable:=true
# Without that option, set depth_topic to /camera/camera/depth/image_rect_raw, which lkcat then registers.
# Older drivers have one /camera less in their names.
/**:
  ros__parameters:
    image_topic: /camera/camera/color/image_raw
    depth_topic: /camera/camera/aligned_depth_to_color/image_raw
    camera_info_topic: /camera/camera/color/camera_info
