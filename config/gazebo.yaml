# Gazebo's rgbd_camera sensor behind ros_gz_bridge, as in
#   ros2 launch ros_gz_sim_demos rgbd_camera_bridge.launch.py
# Bridge /clock as well. For poses in another frame, the images must carry an optical frame (z forward):
# where they carry the sensor's own (x forward), name the optical one in scene.camera_frame.
/**:
  ros__parameters:
    image_topic: /rgbd_camera/image
    depth_topic: /rgbd_camera/depth_image
    camera_info_topic: /rgbd_camera/camera_info
    use_sim_time: true
