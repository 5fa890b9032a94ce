"""What fills the disk, and what of it may go."""
