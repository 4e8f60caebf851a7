"""The backend API: descriptors and graphs."""
