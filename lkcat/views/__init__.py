"""What people look at: overlays, reports and the web console."""
