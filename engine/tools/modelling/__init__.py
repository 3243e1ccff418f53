"""Building parts: briefings, part scripts, and the clearances that the engine cuts."""
