# What the centre crop of one picture shows.

std_msgs/Header header            # The image's stamp and frame.
string category                   # Empty when unknown.
string best                       # The likeliest category, also when it was not accepted; empty for a blank crop.
float32 confidence                # Probability of `best`, 0 to 1.
string[] categories               # Every category that was scored.
float32[] scores                  # Their probabilities. What they leave of 1 is that of "unknown".
sensor_msgs/RegionOfInterest box  # The crop, in pixels.
