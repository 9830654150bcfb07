# Every parameter of the node, at its default. Copy this file and keep the lines that you change.
# The key /** fits any node name and namespace.
/**:
  ros__parameters:
    # Seconds between looks for objects to remember, given depth and no other need; 0 for never. A number from 0 to 60.
    memory_period: 0.5
    # Where the map of objects is kept between runs; empty for nowhere.
    map_file: ""
    # The model's file, or office. Required.
    model: ""
    # Start with no categories when that file does not exist yet.
    create_model: false
    # Configure and activate at start, and exit if that fails.
    autostart: true
    # The colour or grey camera topic.
    image_topic: "image"
    # A depth image or a PointCloud2; empty for none.
    depth_topic: "depth"
    # The calibration of the image; empty for none.
    camera_info_topic: "camera_info"
    # The calibration of the depth image; auto for the one beside it, empty for none.
    depth_camera_info_topic: "auto"
    # Transforms, with TOPIC_static; auto for the tf that is nearest in the namespace, empty for none.
    tf_topic: "auto"
    # An OccupancyGrid for approach poses; auto for global_costmap/costmap or else map, empty for none.
    costmap_topic: "auto"
    # A Detection2DArray from another node; empty for none.
    boxes_topic: "boxes"
    # With auto, TOPIC/compressed is used while TOPIC has no publisher. One of auto, raw, compressed.
    image_transport: "auto"
    # The same for TOPIC/compressedDepth. One of auto, raw, compressed.
    depth_transport: "auto"
    # QoS of the camera's topics; auto is reliable while all their publishers are. One of auto, reliable, best_effort.
    reliability: "auto"
    # Seconds without a message before the node says why. A number from 0.5 to 3600.
    silence_warning: 5.0
    # Recognise only for a goal, a request or the console.
    on_demand: false
    # Most threads for recognition; 0 for LKCAT_THREADS or all cores. A whole number from 0 to 1024.
    threads: 0
    # Port of the web console; 0 for none. A whole number from 0 to 65535.
    console_port: 0
    # Address of the console; beyond loopback it needs a token.
    console_host: "127.0.0.1"
    # The console's secret.
    console_token: ""
    # Where objects come from; auto takes boxes while they arrive, else depth, else the picture. One of auto, depth, picture, boxes, centre.
    scene.attention: "auto"
    # Find things by name with pretrained networks; auto does so for a model with the learned cue. One of auto, always, never.
    scene.detector: "auto"
    # What the detector looks for beside the model's categories and a goal.
    scene.names: "cup, bottle, glass, can, bowl, plate, laptop, keyboard, mouse, monitor, cell phone, desk phone, remote, headphones, book, notebook, pen, scissors, stapler, tape, calculator, box, backpack, trash can, desk lamp, potted plant, apple, banana, orange"
    # Keep the labels of another node's boxes; else the model names them.
    scene.box_labels: true
    # Frame of the poses; empty for the camera's optical frame.
    scene.target_frame: ""
    # Frame of tracks; empty for odom, or else the root of the tree.
    scene.fixed_frame: ""
    # The optical frame, where the driver's frame_id is wrong.
    scene.camera_frame: ""
    # Undo the lens of camera_info in the image; auto does so unless the topic's name has the word rect. One of auto, always, never.
    scene.rectify: "auto"
    # The same for the depth image. One of auto, always, never.
    scene.rectify_depth: "auto"
    # Degrees clockwise that turn the image upright; auto follows the transforms. One of auto, 0, 90, 180, 270.
    scene.rotate: "auto"
    # Share of the image by which the centre in camera_info may lie off its middle. A number from 0 to 100.
    scene.centre_tolerance: 0.15
    # Metres for each step of an integer depth image. A number from 1e-06 to 1.
    scene.depth_unit: 0.001
    # Seconds between a depth image and its colour frame. A number from 0 to 10.
    scene.depth_tolerance: 0.05
    # Seconds for which a depth image serves later frames. A number from 0 to 10.
    scene.max_depth_age: 1.0
    # Seconds that a live frame waits for a late transform. A number from 0 to 2.
    scene.transform_wait: 0.1
    # Metres up to which objects get a pose. A number from 0.2 to 20.
    scene.max_distance: 3.0
    # Least confidence that names an object in the scene, where each frame has many chances to err. A number from 0 to 1.
    scene.min_confidence: 0.6
    # Boxes tried in a picture without depth. A whole number from 1 to 200.
    scene.proposals: 24
    # Objects classified in one frame at most, and as many again for a goal; 0 to suit the model. A whole number from 0 to 1000.
    scene.classifications: 0
    # Seconds for a fetch goal that gives none. A number from 0.1 to 3600.
    fetch.timeout: 10.0
    # Fresh classifications that must agree: in a row, or more with gaps. A whole number from 1 to 100.
    fetch.frames: 3
    # Metres that the position may move in those frames, per metre. A number from 0.001 to 10.
    fetch.steady: 0.03
    # Seconds by which a stamp can trail the goal's clock; more is taken for a clock offset. A number from 0 to 60.
    fetch.max_latency: 1.0
    # Metres from the base to the object that suit the arm best. A number from 0.05 to 5.
    approach.distance: 0.6
    # Most metres from the base to the object, along the floor. A number from 0.05 to 5.
    approach.reach: 1.0
    # Metres around the base that must be free. A number from 0 to 2.
    approach.robot_radius: 0.25
    # Views to gather for a teach goal that gives no number. A whole number from 1 to 200.
    teach.views: 20
    # The fewest views that are still learned at the deadline. A whole number from 1 to 200.
    teach.min_views: 5
    # Seconds of gathering for a teach goal that gives none. A number from 0.1 to 3600.
    teach.timeout: 10.0
