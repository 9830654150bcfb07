"""A bag through the engine, and checks of what it should show."""
