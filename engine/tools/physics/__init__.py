"""What simulators need beyond the looks: mass, colliders, the pairs that need no contact, and joint dynamics."""
