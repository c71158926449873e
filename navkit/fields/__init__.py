"""Flow fields: one flood that guides any number of agents."""
