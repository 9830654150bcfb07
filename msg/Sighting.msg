# One object, where and when it was seen.

std_msgs/Header header            # The image's stamp, and the frame of the geometry below.
int64 track_id                    # Stays the same while the object is tracked; the `id` on ~/detections.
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
