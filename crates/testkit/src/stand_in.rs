//! Stand-ins for agent CLIs.
