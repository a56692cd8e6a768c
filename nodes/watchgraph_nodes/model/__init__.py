"""What is normal for a camera."""
