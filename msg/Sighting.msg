# One object, where and when it was seen.

uint8 UNKNOWN=0      # It cannot be seen, or the object is no cup, glass or bowl.
uint8 UPRIGHT=1      # Its opening or its lid is up.
uint8 UPSIDE_DOWN=2  # Its base is up.

std_msgs/Header header            # The image's stamp, and the frame of the geometry below.
int64 track_id                    # The object's id in the map, and the `id` on ~/detections.
string category                   # What it is.
float32 confidence                # Probability of the category, 0 to 1.
string basis                      # What that rests on: "views", a "name" alone, or another node's "label".
string[] colours                  # Colour names, the main one first; none from a grey camera.
sensor_msgs/RegionOfInterest box  # In pixels; all zero for a remembered object.
bool has_pose                     # When false, ignore everything after `no_pose_reason`.
string no_pose_reason             # Why `has_pose` is false.
geometry_msgs/Point position      # Mean of its visible points, m.
geometry_msgs/Pose pose           # Centre of its body, m; z up from its support, x along its long side.
geometry_msgs/Vector3 size        # Extent along the axes of `pose`, m.
bool has_support                  # False when no surface was seen under it.
float64[4] support_plane          # a x + b y + c z + d = 0, as in shape_msgs/Plane; (a, b, c) points up.
string surface                    # What it stands on: "table", "floor", or empty when not known.
bool has_approach                 # When false, ignore `approach`.
string no_approach_reason         # Why `has_approach` is false.
geometry_msgs/PoseStamped approach  # A goal for Nav2 in the map's frame: on free floor, facing the object.
bool approach_by_costmap          # False when it rests only on the tables and objects that the camera saw.
sensor_msgs/PointCloud2 points    # Its visible points; none for a remembered object.
bool has_handle                   # False when no handle of a cup can be seen.
geometry_msgs/Vector3 handle      # Unit vector from the cup's axis to its handle.
uint8 stance                      # One of the above.
sensor_msgs/CompressedImage picture  # A 64 px JPEG of a remembered object.
